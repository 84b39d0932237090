// The forms in which products keep a sparsity pattern. The values always stay where they are, in CSR order; only the
// indices are stored again, as compactly as the pattern allows. Kernels work the forms out from the pattern on the
// device, and only counts come to the host.
#pragma once

#include <optional>

#include "kernels/sparse/device_csr.hpp"

namespace cudamanaged {

/// The layout for stencils: one byte a row names a list of column offsets from the diagonal.
struct PatternLayout {
  static constexpr int max_patterns = 256;
  static constexpr int max_width = 32;
  static constexpr int group_rows = 32;

  int width = 0;                    ///< The length of the longest pattern.
  Array<std::uint8_t> row_pattern;  ///< By row.
  Array<std::int32_t> group_start;  ///< The first entry of each group of rows, and the end.
  Array<std::int32_t> lengths;      ///< By pattern.
  Array<std::int32_t> offsets;      ///< `width` for each pattern.
};

/// A run of entries that one block multiplies: some whole rows, or one piece of a split row.
struct alignas(16) Tile {
  static constexpr int max_entries = 2048;
  static constexpr int max_rows = 1024;

  std::int32_t first_entry;
  std::int32_t first_row;  ///< Among the listed rows; for a piece, among the split rows.
  std::int32_t first_column;
  std::uint16_t entries;
  std::uint16_t rows;  ///< Zero for a piece.
};

struct SplitRow {
  std::int32_t row;
  std::int32_t first_tile;
  std::int32_t first_piece;  ///< Among the pieces of all split rows.
  std::int32_t pieces;
};

/// The part of a row that one thread multiplies. The odd length keeps a row's threads in different banks of shared
/// memory.
struct alignas(16) Piece {
  static constexpr int max_entries = 7;
  static constexpr int in_tile = sizeof(Scalar) > sizeof(double) ? 128 : 256;  ///< Shared memory sets the limit.
  static constexpr int most_in_row = 32;

  /// An empty row counts as one, so that a tile has a thread for each row.
  CUDAMANAGED_INLINE static int count_for(int row_length) {
    return row_length > 0 ? (row_length - 1) / max_entries + 1 : 1;
  }
  CUDAMANAGED_INLINE static std::uint16_t extent_of(int start, int length) {
    return static_cast<std::uint16_t>(8 * start + length);
  }
  CUDAMANAGED_INLINE static int start_of(unsigned extent) { return static_cast<int>(extent / 8); }
  CUDAMANAGED_INLINE static int length_of(unsigned extent) { return static_cast<int>(extent % 8); }

  std::uint16_t extent;               ///< Its start within the tile, and its length.
  std::uint16_t column[max_entries];  ///< From the tile's first column.
};

/// The layout for any matrix: blocks get equal numbers of entries, however the rows' lengths vary.
struct TileLayout {
  Array<Tile> tiles;
  Array<std::uint16_t> row_end;        ///< By listed row, within its tile.
  Array<std::int32_t> listed_rows;     ///< Empty when every row is listed.
  Array<std::uint16_t> short_columns;  ///< From the tile's first column; used when all of them fit.
  Array<Piece> pieces;         ///< In place of those: the same number for each tile, of which the last are empty.
  DeviceCsr::Indices columns;  ///< The pattern's own, if there are neither.
  Array<SplitRow> split_rows;
  Array<Scalar> piece_sums;
  Array<std::int32_t> pieces_done;  ///< By split row, and zero between launches.
};

/// What one pass over the rows of a pattern finds.
struct RowSurvey {
  std::int32_t empty_rows = 0;
  std::int32_t longest_row = 0;
  std::int32_t last_row = 0;  ///< Its length.

  /// True of the off-diagonal part of a parallel matrix, for instance.
  bool has_mostly_empty_rows(const DeviceRows& pattern) const { return empty_rows > pattern.rows / 2; }
};

// The patterns that these functions are given have entries.
RowSurvey survey_rows(const DevicePtr& device, const DeviceRows& pattern);
/// Nothing if there are too many patterns or too long a row.
std::optional<PatternLayout> find_patterns(const DevicePtr& device, const DeviceRows& pattern, const RowSurvey& survey);
/// Nothing if a row is too long, or a tile's columns lie too far apart.
std::optional<TileLayout> make_pieces(const DevicePtr& device, const DeviceRows& pattern, const RowSurvey& survey);
TileLayout make_tiles(const DevicePtr& device, const DeviceCsr& pattern, const RowSurvey& survey,
                      bool allow_short_columns);

}  // namespace cudamanaged
