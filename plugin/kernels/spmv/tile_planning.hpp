// The kernels that cut a pattern into tiles.
//
// Filling each tile before starting the next is serial work. So tiles start at even distances, which leave room for
// the longest row. Where that would waste too much, the rows are divided into stretches of equal weight, and one thread
// cuts each stretch.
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

template <>
inline constexpr int for_each_items<CutTiles> = 1;

/// Tile k has the rows that start from k distances on. No row is longer than a distance.
struct CutEvenly : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  const std::int32_t* starts;  ///< In entries or in pieces.
  std::int64_t row_weight;     ///< What each earlier row adds to a start.
  std::int64_t distance;
  Tile* tiles;

  CUDAMANAGED_INLINE std::int32_t first_row_of(std::size_t tile, std::int32_t from, std::int32_t end) const {
    const std::int64_t weight = static_cast<std::int64_t>(tile) * distance;
    return CutTiles::search(from, end, [&](std::int32_t row) { return starts[row] + row_weight * row < weight; });
  }
  CUDAMANAGED_INLINE void store(std::size_t tile, int) const {
    const std::int32_t row = first_row_of(tile, 0, pattern.rows);
    const std::int32_t after = first_row_of(
        tile + 1, row, pattern.rows - row > distance ? row + static_cast<std::int32_t>(distance) : pattern.rows);
    const std::int32_t first = pattern.row_start[row];
    tiles[tile] = {first, row, 0, static_cast<std::uint16_t>(pattern.row_start[after] - first),
                   static_cast<std::uint16_t>(after - row)};
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {reading(starts, pattern.rows), writing_exactly(tiles, size)});
  }
};

template <>
inline constexpr int for_each_items<CutEvenly> = 1;

struct CountPieces : NoLoad {
  std::size_t size;
  const std::int32_t* row_start;
  std::int32_t* counts;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    counts[row] = Piece::count_for(row_start[row + 1] - row_start[row]);
  }
  std::vector<Operand> operands() const { return {reading(row_start, size + 1), writing(counts, size)}; }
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

/// Has each tile count its columns from its least.
struct SetFirstColumns : ByTile {
  CUDAMANAGED_INLINE void store(std::size_t tile, int) const { tiles[tile].first_column = least_column(tile); }
  std::vector<Operand> operands() const { return {reading(extremes, 2 * size), writing_exactly(tiles, size)}; }
};

struct ShortenColumns : ByTile {
  std::uint16_t* short_columns;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const Tile tile = tiles[i / team];
    for (auto k = tile.first_entry + static_cast<std::int64_t>(i % team); k < tile.first_entry + tile.entries;
         k += team)
      short_columns[k] = static_cast<std::uint16_t>(listed.pattern.column[k] - tile.first_column);
  }
  std::vector<Operand> operands() const {
    return joined(listed.operands(), {reading(tiles, size / team), writing(short_columns, listed.pattern.entries)});
  }
};

/// A tile lists its rows' first pieces, then their second ones, and so on. Neighbouring threads then gather from
/// neighbouring places of x.
struct ListPieces : ByTile {
  const std::uint16_t* row_end;
  Piece* pieces;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const Tile tile = tiles[i / team];
    const auto member = static_cast<int>(i % team);
    const std::uint16_t* const ends = row_end + tile.first_row;
    Piece* const listed_pieces = pieces + i / team * Piece::in_tile;
    int count = 0;
    for (int skipped = 0, before = -1; count > before; skipped += Piece::max_entries) {
      before = count;
      for (int first = 0; first < tile.rows; first += team) {
        const int last = first + team < tile.rows ? first + team : tile.rows;
        int place = -1;
        for (int row = first, begin = first > 0 ? ends[first - 1] : 0; row < last; begin = ends[row++]) {
          if (ends[row] - begin <= skipped) continue;
          if (row == first + member) place = count;
          ++count;
        }
        const int row = first + member;
        if (place >= 0) listed_pieces[place] = piece_at(tile, (row > 0 ? ends[row - 1] : 0) + skipped, ends[row]);
      }
    }
    for (int k = count + member; k < Piece::in_tile; k += team) listed_pieces[k] = {};
  }
  CUDAMANAGED_INLINE Piece piece_at(const Tile& tile, int start, int row_ends_at) const {
    const int length = row_ends_at - start < Piece::max_entries ? row_ends_at - start : Piece::max_entries;
    Piece piece{Piece::extent_of(start, length), {}};
    CUDAMANAGED_UNROLL
    for (int k = 0; k < Piece::max_entries; ++k) {
      if (k < length)
        piece.column[k] =
            static_cast<std::uint16_t>(listed.pattern.column[tile.first_entry + start + k] - tile.first_column);
    }
    return piece;
  }
  std::vector<Operand> operands() const {
    return joined(listed.operands(), {reading(tiles, size / team), reading(row_end, listed.count),
                                      writing_exactly(pieces, size / team * Piece::in_tile)});
  }
};

template <>
inline constexpr int for_each_items<MeasureTiles> = 1;
template <>
inline constexpr int for_each_items<ShortenColumns> = 1;
template <>
inline constexpr int for_each_items<ListPieces> = 1;

}  // namespace cudamanaged
