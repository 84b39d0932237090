#include "kernels/spmv_layout.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace cudamanaged {
namespace {

void split_row(const Csr& csr, std::int32_t row, TileLayout& layout) {
  SplitRow split{row, static_cast<std::int32_t>(layout.tiles.size()), layout.pieces, 0};
  for (std::int64_t first = csr.row_start[row]; first < csr.row_start[row + 1]; first += Tile::max_entries) {
    const auto entries = std::min<std::int64_t>(Tile::max_entries, csr.row_start[row + 1] - first);
    layout.tiles.push_back({static_cast<std::int32_t>(first), static_cast<std::int32_t>(layout.split_rows.size()), 0,
                            static_cast<std::uint16_t>(entries), 0});
    ++split.pieces;
  }
  layout.pieces += split.pieces;
  layout.split_rows.push_back(split);
}

void cut_tiles(const Csr& csr, TileLayout& layout) {
  const bool skip_empty_rows = has_mostly_empty_rows(csr);
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    const std::int32_t length = csr.length(row);
    if (skip_empty_rows) {
      if (length == 0) continue;
      layout.listed_rows.push_back(row);
    }
    if (length > Tile::max_entries) {
      split_row(csr, row, layout);
      layout.row_end.push_back(0);
      continue;
    }
    const Tile* const last = layout.tiles.empty() ? nullptr : &layout.tiles.back();
    if (!last || last->rows == 0 || last->rows == Tile::max_rows || last->entries + length > Tile::max_entries) {
      layout.tiles.push_back(
          {static_cast<std::int32_t>(csr.row_start[row]), static_cast<std::int32_t>(layout.row_end.size()), 0, 0, 0});
    }
    Tile& tile = layout.tiles.back();
    tile.entries += length;
    ++tile.rows;
    layout.row_end.push_back(tile.entries);
  }
}

/// Changes nothing, and returns false, if some tile's columns lie too far apart.
bool shorten_columns(const Csr& csr, TileLayout& layout) {
  std::vector<Tile> tiles = layout.tiles;
  for (Tile& tile : tiles) {
    if (tile.entries == 0) continue;
    const Index* const columns = csr.column + tile.first_entry;
    const auto [least, most] = std::minmax_element(columns, columns + tile.entries);
    if (*most - *least > std::numeric_limits<std::uint16_t>::max()) return false;
    tile.first_column = static_cast<std::int32_t>(*least);
  }
  layout.short_columns.resize(csr.entries());
  for (const Tile& tile : tiles) {
    for (std::int32_t k = tile.first_entry; k < tile.first_entry + tile.entries; ++k) {
      layout.short_columns[k] = static_cast<std::uint16_t>(csr.column[k] - tile.first_column);
    }
  }
  layout.tiles = std::move(tiles);
  return true;
}

}  // namespace

bool has_mostly_empty_rows(const Csr& csr) {
  std::int32_t empty = 0;
  for (std::int32_t row = 0; row < csr.rows; ++row) empty += csr.length(row) == 0 ? 1 : 0;
  return empty > csr.rows / 2;
}

std::optional<PatternLayout> find_patterns(const Csr& csr) {
  PatternLayout layout;
  layout.row_pattern.reserve(csr.rows);
  std::map<std::vector<std::int32_t>, std::uint8_t> known;
  auto previous = known.end();
  std::vector<std::int32_t> offsets;
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    if (csr.length(row) > PatternLayout::max_width) return std::nullopt;
    offsets.resize(csr.length(row));
    std::transform(csr.column + csr.row_start[row], csr.column + csr.row_start[row + 1], offsets.begin(),
                   [row](Index column) { return static_cast<std::int32_t>(column - row); });
    if (previous == known.end() || previous->first != offsets) {
      previous = known.try_emplace(offsets, static_cast<std::uint8_t>(known.size())).first;
      if (known.size() > PatternLayout::max_patterns) return std::nullopt;
      layout.width = std::max(layout.width, csr.length(row));
    }
    layout.row_pattern.push_back(previous->second);
    if (row % PatternLayout::group_rows == 0)
      layout.group_start.push_back(static_cast<std::int32_t>(csr.row_start[row]));
  }
  layout.group_start.push_back(csr.entries());

  layout.lengths.resize(known.size());
  layout.offsets.resize(known.size() * layout.width);
  for (const auto& [pattern, id] : known) {
    layout.lengths[id] = static_cast<std::int32_t>(pattern.size());
    std::copy(pattern.begin(), pattern.end(), layout.offsets.begin() + std::ptrdiff_t{id} * layout.width);
  }
  return layout;
}

TileLayout make_tiles(const Csr& csr, bool allow_short_columns) {
  TileLayout layout;
  cut_tiles(csr, layout);
  if (!allow_short_columns || !shorten_columns(csr, layout))
    layout.columns.assign(csr.column, csr.column + csr.entries());
  return layout;
}

RearrangedCsr transpose(const Csr& csr) {
  const std::int32_t entries = csr.entries();
  RearrangedCsr result{{csr.rows, std::vector<Index>(csr.columns + std::size_t{1}), std::vector<Index>(entries)},
                       std::vector<std::int32_t>(entries)};
  for (std::int32_t k = 0; k < entries; ++k) ++result.row_start[csr.column[k] + 1];
  std::partial_sum(result.row_start.begin(), result.row_start.end(), result.row_start.begin());
  std::vector<Index> next = result.row_start;
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    for (Index k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k) {
      const Index place = next[csr.column[k]]++;
      result.column[place] = row;
      result.value_index[place] = static_cast<std::int32_t>(k);
    }
  }
  return result;
}

std::vector<std::int32_t> find_diagonal(const Csr& csr) {
  std::vector<std::int32_t> diagonal(csr.rows, -1);
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    const Index* const end = csr.column + csr.row_start[row + 1];
    const Index* const found = std::find(csr.column + csr.row_start[row], end, row);
    if (found != end) diagonal[row] = static_cast<std::int32_t>(found - csr.column);
  }
  return diagonal;
}

}  // namespace cudamanaged
