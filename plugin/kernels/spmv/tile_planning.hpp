// The kernels that cut a pattern into tiles.
//
// Filling each tile before starting the next is serial work. So the rows are first divided into stretches of equal
// weight, and one thread cuts each stretch. That leaves one tile in each stretch part empty.
#pragma once

#include "kernels/core/atomics.hpp"
#include "kernels/core/for_each.hpp"
#include "kernels/spmv/layouts.hpp"

namespace cudamanaged {

/// The rows that tiles cover: all of them, or those that have entries.
struct ListedRows {
  DeviceRows pattern;
  std::int32_t count;
  const std::int32_t* rows;  ///< Null for all.

  CUDAMANAGED_INLINE std::int32_t row(std::int32_t listed) const { return rows ? rows[listed] : listed; }
  CUDAMANAGED_INLINE std::int32_t start(std::int32_t listed) const {
    return listed < count ? pattern.row_start[row(listed)] : pattern.entries;
  }
  std::vector<Operand> operands() const { return joined(pattern.operands(), {reading(rows, count)}); }
};

/// Sets 1 for each row that has entries, and 0 for the others.
struct MarkFilledRows : NoLoad {
  std::size_t size;
  const std::int32_t* row_start;
  std::int32_t* marks;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    marks[row] = row_start[row + 1] > row_start[row] ? 1 : 0;
  }
  std::vector<Operand> operands() const { return {reading(row_start, size + 1), writing(marks, size)}; }
};

/// Lists the rows that have entries, given the prefix sums of their marks.
struct ListFilledRows : NoLoad {
  std::size_t size;
  const std::int32_t *row_start, *places;
  std::size_t count;
  std::int32_t* listed;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    if (row_start[row + 1] > row_start[row]) listed[places[row]] = static_cast<std::int32_t>(row);
  }
  std::vector<Operand> operands() const {
    return {reading(row_start, size + 1), reading(places, size), writing(listed, count)};
  }
};

/// Cuts each stretch. With null `tiles` it only counts; it is then run again, on the prefix sums of those counts.
struct CutTiles : NoLoad {
  enum Counted { counted_tiles, counted_split_rows, counted_pieces, kinds_counted };
  static constexpr std::int64_t row_weight = Tile::max_entries / Tile::max_rows;

  std::size_t size;
  ListedRows listed;
  std::int32_t* counts;  ///< For each kind, one for each stretch. A last one takes the total.
  Tile* tiles = nullptr;
  std::size_t tile_count = 0;
  SplitRow* split_rows = nullptr;
  std::size_t split_count = 0;

  CUDAMANAGED_INLINE static std::int64_t weight_of(const ListedRows& listed) {
    return listed.pattern.entries + row_weight * listed.count;
  }
  /// Short stretches are cut sooner, and long ones waste fewer tiles.
  CUDAMANAGED_INLINE static std::int64_t stretch_weight(const ListedRows& listed) {
    const std::int64_t tiles = weight_of(listed) / Tile::max_entries / 256;
    return (tiles < 12 ? 12 : tiles > 64 ? 64 : tiles) * Tile::max_entries;
  }
  static std::size_t stretches_of(const ListedRows& listed) {
    return static_cast<std::size_t>((weight_of(listed) - 1) / stretch_weight(listed) + 1);
  }

  /// The first listed row from `begin` on that is not `before`, or else `end`.
  template <class Before>
  CUDAMANAGED_INLINE static std::int32_t search(std::int32_t begin, std::int32_t end, const Before& before) {
    while (begin < end) {
      const std::int32_t middle = begin + (end - begin) / 2;
      before(middle) ? begin = middle + 1 : end = middle;
    }
    return begin;
  }
  CUDAMANAGED_INLINE std::int32_t first_row_of(std::size_t stretch) const {
    const std::int64_t weight = static_cast<std::int64_t>(stretch) * stretch_weight(listed);
    return search(0, listed.count, [&](std::int32_t row) { return listed.start(row) + row_weight * row < weight; });
  }

  CUDAMANAGED_INLINE void split(std::int32_t row, std::int32_t* next) const {
    const std::int32_t first = listed.start(row);
    const std::int32_t length = listed.start(row + 1) - first;
    const std::int32_t pieces = (length - 1) / Tile::max_entries + 1;
    if (tiles)
      split_rows[next[counted_split_rows]] = {listed.row(row), next[counted_tiles], next[counted_pieces], pieces};
    for (std::int32_t k = 0; tiles && k < pieces; ++k) {
      const std::int32_t done = k * Tile::max_entries;
      const std::int32_t entries = k + 1 < pieces ? Tile::max_entries : length - done;
      tiles[next[counted_tiles] + k] = {first + done, next[counted_split_rows], 0, static_cast<std::uint16_t>(entries),
                                        0};
    }
    next[counted_tiles] += pieces;
    next[counted_pieces] += pieces;
    ++next[counted_split_rows];
  }

  CUDAMANAGED_INLINE void store(std::size_t stretch, int) const {
    std::int32_t next[kinds_counted] = {};
    for (int kind = 0; tiles && kind < kinds_counted; ++kind)
      next[kind] = counts[kind * size + stretch] - counts[kind * size];
    const std::int32_t end = first_row_of(stretch + 1);
    for (std::int32_t row = first_row_of(stretch); row < end;) {
      const std::int32_t first = listed.start(row);
      const std::int32_t limit = end - row > Tile::max_rows ? row + Tile::max_rows : end;
      const std::int32_t after =
          search(row, limit, [&](std::int32_t last) { return listed.start(last + 1) - first <= Tile::max_entries; });
      if (after == row) {
        split(row++, next);
        continue;
      }
      const auto entries = static_cast<std::uint16_t>(listed.start(after) - first);
      if (tiles) tiles[next[counted_tiles]] = {first, row, 0, entries, static_cast<std::uint16_t>(after - row)};
      ++next[counted_tiles];
      row = after;
    }
    for (int kind = 0; !tiles && kind < kinds_counted; ++kind) counts[kind * size + stretch] = next[kind];
    if (!tiles && stretch == 0) counts[kinds_counted * size] = 0;
  }
  std::vector<Operand> operands() const {
    return joined(listed.operands(), {writing(counts, kinds_counted * size + 1), writing_exactly(tiles, tile_count),
                                      writing_exactly(split_rows, split_count)});
  }
};

/// Kernels in which a team of threads takes each tile.
struct ByTile : NoLoad {
  static constexpr int team = 32;

  std::size_t size;
  ListedRows listed;
  Tile* tiles;
  /// For each tile, its largest column and how far its least is from the last. Both start as zeros.
  std::int32_t* extremes;

  CUDAMANAGED_INLINE std::int32_t least_column(std::size_t tile) const {
    return listed.pattern.columns - 1 - extremes[2 * tile + 1];
  }
};

/// Sets the rows' ends, and finds the extremes.
struct MeasureTiles : ByTile {
  std::uint16_t* row_end;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const Tile tile = tiles[i / team];
    const auto member = static_cast<std::int32_t>(i % team);
    for (std::int32_t k = member; k < tile.rows; k += team)
      row_end[tile.first_row + k] = static_cast<std::uint16_t>(listed.start(tile.first_row + k + 1) - tile.first_entry);
    std::int32_t least = listed.pattern.columns - 1;
    std::int32_t most = 0;
    for (std::int32_t k = member; k < tile.entries; k += team) {
      const std::int32_t column = listed.pattern.column[tile.first_entry + k];
      least = column < least ? column : least;
      most = column > most ? column : most;
    }
    atomic_max(extremes + 2 * (i / team), most);
    atomic_max(extremes + 2 * (i / team) + 1, listed.pattern.columns - 1 - least);
  }
  std::vector<Operand> operands() const {
    return joined(listed.operands(),
                  {reading(tiles, size / team), writing(extremes, 2 * (size / team)), writing(row_end, listed.count)});
  }
};

/// Raises `widest` to the largest distance between two columns of one tile.
struct FindWidestTile : ByTile {
  std::int32_t* widest;

  CUDAMANAGED_INLINE void store(std::size_t tile, int) const {
    atomic_max(widest, extremes[2 * tile] - least_column(tile));
  }
  std::vector<Operand> operands() const { return {reading(extremes, 2 * size), writing(widest, 1)}; }
};

/// Counts each tile's columns from its least.
struct ShortenColumns : ByTile {
  std::uint16_t* short_columns;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    Tile& tile = tiles[i / team];
    const std::int32_t least = least_column(i / team);
    const std::int32_t first = tile.first_entry;
    const std::int32_t entries = tile.entries;
    for (auto k = static_cast<std::int32_t>(i % team); k < entries; k += team)
      short_columns[first + k] = static_cast<std::uint16_t>(listed.pattern.column[first + k] - least);
    if (i % team == 0) tile.first_column = least;
  }
  std::vector<Operand> operands() const {
    return joined(listed.operands(), {writing_exactly(tiles, size / team), reading(extremes, 2 * (size / team)),
                                      writing(short_columns, listed.pattern.entries)});
  }
};

}  // namespace cudamanaged
