// The kernels that work out a pattern's CSR indices again from its plan, which is far quicker than copying the host's.
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

/// The base of a body with a team of threads for each group of rows, or each tile. Its matrix has no values and no x.
template <class Matrix>
struct ListIndices : NoLoad {
  static constexpr int team = 32;

  std::size_t size;
  Matrix matrix;
  std::int32_t *row_start, *column;

  std::vector<Operand> operands() const {
    return joined(matrix.operands(),
                  {writing(row_start, matrix.rows + std::size_t{1}), writing(column, matrix.entries)});
  }

  CUDAMANAGED_INLINE void list_row_starts(const Tile& tile, int member) const {
    for (int k = member; k < tile.rows; k += team)
      row_start[tile.first_row + k + 1] = tile.first_entry + matrix.row_end[tile.first_row + k];
    if (tile.first_row == 0 && member == 0) row_start[0] = 0;
  }
};

struct IndicesOfPatterns : ListIndices<PatternMatrix<Scalar>> {
  static_assert(team == PatternLayout::group_rows);

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    std::int32_t place = matrix.group_start[row / team];
    for (std::size_t before = row / team * team; before < row; ++before)
      place += matrix.lengths[matrix.row_pattern[before]];
    const int pattern = matrix.row_pattern[row];
    for (int k = 0; k < matrix.lengths[pattern]; ++k)
      column[place + k] = static_cast<std::int32_t>(row) + matrix.offsets[pattern * matrix.width + k];
    row_start[row + 1] = place + matrix.lengths[pattern];
    if (row == 0) row_start[0] = 0;
  }
};

struct IndicesOfPieces : ListIndices<PieceMatrix<Scalar>> {
  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const Tile tile = matrix.tiles[i / team];
    list_row_starts(tile, static_cast<int>(i % team));
    for (std::size_t number = i % team; number < Piece::in_tile; number += team) {
      const Piece& piece = matrix.pieces[i / team * Piece::in_tile + number];
      for (int k = 0; k < Piece::length_of(piece.extent); ++k)
        column[tile.first_entry + Piece::start_of(piece.extent) + k] = tile.first_column + piece.column[k];
    }
  }
};

/// Every row is listed, and none is split.
template <class Column>
struct IndicesOfTiles : ListIndices<TileMatrix<Scalar, Column>> {
  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const Tile tile = this->matrix.tiles[i / this->team];
    const auto member = static_cast<int>(i % this->team);
    this->list_row_starts(tile, member);
    for (int k = member; k < tile.entries; k += this->team)
      this->column[tile.first_entry + k] = tile.first_column + this->matrix.column[tile.first_entry + k];
  }
};

}  // namespace cudamanaged
