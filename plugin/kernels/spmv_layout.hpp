// Host-side analysis of a sparsity pattern. The values always stay where they are, in CSR order; only the
// indices are stored again, as compactly as the pattern allows.
#pragma once

#include <optional>
#include <vector>

#include "kernels/scalar.hpp"

namespace cudamanaged {

/// Sizes fit 32 bits.
template <class I>
struct CsrOf {
  std::int32_t rows;
  std::int32_t columns;
  const I* row_start;
  const I* column;

  std::int32_t entries() const { return rows > 0 ? static_cast<std::int32_t>(row_start[rows]) : 0; }
  std::int32_t length(std::int32_t row) const { return static_cast<std::int32_t>(row_start[row + 1] - row_start[row]); }
};
using Csr = CsrOf<Index>;

/// For stencils: one byte a row names a list of column offsets from the diagonal.
struct PatternLayout {
  static constexpr std::size_t max_patterns = 256;
  static constexpr int max_width = 32;
  static constexpr int group_rows = 32;

  int width = 0;                          ///< Of the longest pattern.
  std::vector<std::uint8_t> row_pattern;  ///< By row.
  std::vector<std::int32_t> group_start;  ///< The first entry of each group of rows, and the end.
  std::vector<std::int32_t> lengths;      ///< By pattern.
  std::vector<std::int32_t> offsets;      ///< `width` for each pattern.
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

/// For any matrix: blocks get equal numbers of entries, however the rows' lengths vary.
struct TileLayout {
  std::vector<Tile> tiles;
  std::vector<std::uint16_t> row_end;        ///< By listed row, within its tile.
  std::vector<std::int32_t> listed_rows;     ///< Empty when every row is listed.
  std::vector<std::uint16_t> short_columns;  ///< From the tile's first column; used when all of them fit.
  std::vector<std::int32_t> columns;
  std::vector<SplitRow> split_rows;
  std::int32_t pieces = 0;
};

struct OwnedCsr {
  std::int32_t columns = 0;
  std::vector<Index> row_start{0};
  std::vector<Index> column = {};

  Csr view() const {
    return {static_cast<std::int32_t>(row_start.size() - 1), columns, row_start.data(), column.data()};
  }
  void end_row() { row_start.push_back(static_cast<Index>(column.size())); }
};

/// A pattern whose values are those of another, in another order.
struct RearrangedCsr : OwnedCsr {
  std::vector<std::int32_t> value_index = {};  ///< Where each entry's value is in the original, or -1 for a zero.
};

/// True of the off-diagonal block of a parallel matrix, for instance.
bool has_mostly_empty_rows(const Csr& csr);
/// Nothing if there are too many patterns or too long a row.
std::optional<PatternLayout> find_patterns(const Csr& csr);
TileLayout make_tiles(const Csr& csr, bool allow_short_columns);
RearrangedCsr transpose(const Csr& csr);
/// The entry that holds each row's diagonal, or -1.
std::vector<std::int32_t> find_diagonal(const Csr& csr);

}  // namespace cudamanaged
