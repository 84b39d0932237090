// Sparse matrix-vector kernels, with their serial twins. Each hands the rows of A x to a step.
#pragma once

#include "kernels/core/step.hpp"
#include "kernels/spmv/layouts.hpp"

namespace cudamanaged {

/// y = base + sign * A x. The base may be null, or y itself.
struct AddToBase : StepOf<Stateless, 0> {
  using Loaded = Scalar;

  std::size_t size;
  const Scalar* base;
  Scalar* y;
  Real sign = 1;

  CUDAMANAGED_INLINE Scalar load(std::size_t row, const Coefficients&) const { return base ? base[row] : Scalar(0); }
  CUDAMANAGED_INLINE void store(std::size_t row, Scalar product, Scalar loaded, const Coefficients&, Sums&) const {
    y[row] = loaded + sign * product;
  }
  std::vector<Operand> operands() const { return {reading(base, size), writing(y, size)}; }
};

/// The matrix's values may be of a narrower type than the vectors', in which the sums are made.
template <class Value>
struct Multiplicands {
  std::int32_t rows;
  std::int32_t columns;
  std::int32_t entries;
  const Value* values;
  const Scalar* x;

  std::vector<Operand> operands() const { return {reading(values, entries), reading(x, columns)}; }
};

/// Moves sizeof(Value) bytes an entry, and one byte a row beside the vectors.
template <class Value>
struct PatternMatrix : Multiplicands<Value> {
  using Multiplicands<Value>::rows, Multiplicands<Value>::values, Multiplicands<Value>::x;

  int width;
  std::size_t patterns;
  const std::uint8_t* row_pattern;
  const std::int32_t* group_start;
  const std::int32_t* lengths;
  const std::int32_t* offsets;

  std::vector<Operand> operands() const {
    const std::size_t groups = (rows - 1) / PatternLayout::group_rows + 1;
    return joined(Multiplicands<Value>::operands(), {reading(row_pattern, rows), reading(group_start, groups + 1),
                                                     reading(lengths, patterns), reading(offsets, patterns * width)});
  }

  template <class Row>
  void multiply_serial(const Row& take) const {
    std::int32_t entry = 0;
    for (std::int32_t row = 0; row < rows; ++row) {
      if (row % PatternLayout::group_rows == 0) entry = group_start[row / PatternLayout::group_rows];
      const int pattern = row_pattern[row];
      Scalar sum(0);
      for (int k = 0; k < lengths[pattern]; ++k) sum += Scalar(values[entry++]) * x[row + offsets[pattern * width + k]];
      take(row, sum);
    }
  }
};

/// Moves sizeof(Value) + sizeof(Column) bytes an entry, and two bytes a row beside the vectors.
/// Rows that are not listed are left alone.
template <class Value, class Column>
struct TileMatrix : Multiplicands<Value> {
  using Multiplicands<Value>::entries, Multiplicands<Value>::values, Multiplicands<Value>::x;

  std::size_t tile_count;
  std::size_t listed_count;
  std::size_t split_count;
  std::size_t piece_count;
  const Tile* tiles;
  const Column* column;
  const std::uint16_t* row_end;
  const std::int32_t* listed_rows;
  const SplitRow* split_rows;
  Scalar* piece_sums;
  unsigned* pieces_done;

  CUDAMANAGED_INLINE std::int32_t row_at(std::int32_t listed) const {
    return listed_rows ? listed_rows[listed] : listed;
  }
  std::vector<Operand> operands() const {
    return joined(Multiplicands<Value>::operands(),
                  {reading(tiles, tile_count), reading(column, entries), reading(row_end, listed_count),
                   reading(listed_rows, listed_count), reading(split_rows, split_count),
                   scratch(piece_sums, piece_count), scratch(pieces_done, split_count)});
  }

  template <class Row>
  void multiply_serial(const Row& take) const {
    const auto sum_of = [&](const Tile& tile, int begin, int end) {
      Scalar sum(0);
      for (std::int32_t k = tile.first_entry + begin; k < tile.first_entry + end; ++k) {
        sum += Scalar(values[k]) * x[tile.first_column + column[k]];
      }
      return sum;
    };
    for (const Tile* tile = tiles; tile < tiles + tile_count; ++tile) {
      int begin = 0;
      for (std::int32_t listed = tile->first_row; listed < tile->first_row + tile->rows; ++listed) {
        take(row_at(listed), sum_of(*tile, begin, row_end[listed]));
        begin = row_end[listed];
      }
    }
    for (const SplitRow* split = split_rows; split < split_rows + split_count; ++split) {
      Scalar sum(0);
      for (int k = 0; k < split->pieces; ++k)
        sum += sum_of(tiles[split->first_tile + k], 0, tiles[split->first_tile + k].entries);
      take(split->row, sum);
    }
  }
};

/// Moves sizeof(Value) bytes an entry, 16 a piece, and two a row beside the vectors.
template <class Value>
struct PieceMatrix : Multiplicands<Value> {
  using Multiplicands<Value>::rows, Multiplicands<Value>::values, Multiplicands<Value>::x;

  std::size_t tile_count;
  const Tile* tiles;
  const Piece* pieces;
  const std::uint16_t* row_end;

  std::vector<Operand> operands() const {
    return joined(Multiplicands<Value>::operands(),
                  {reading(tiles, tile_count), reading(pieces, tile_count * Piece::in_tile), reading(row_end, rows)});
  }

  template <class Row>
  void multiply_serial(const Row& take) const {
    std::vector<Scalar> piece_sums(std::size_t{Piece::in_tile} * Piece::max_entries);
    const Piece* piece = pieces;
    for (const Tile* tile = tiles; tile < tiles + tile_count; ++tile) {
      for (const Piece* const end = piece + Piece::in_tile; piece < end; ++piece) {
        const int start = Piece::start_of(piece->extent);
        Scalar sum(0);
        for (int k = 0; k < Piece::length_of(piece->extent); ++k)
          sum += Scalar(values[tile->first_entry + start + k]) * x[tile->first_column + piece->column[k]];
        if (piece->extent != 0) piece_sums[start] = sum;
      }
      int begin = 0;
      for (std::int32_t row = tile->first_row; row < tile->first_row + tile->rows; begin = row_end[row++]) {
        Scalar sum(0);
        for (int k = begin; k < row_end[row]; k += Piece::max_entries) sum += piece_sums[k];
        take(row, sum);
      }
    }
  }
};

template <class Matrix, class Step>
struct SparseProduct : Steered<Step> {
  Matrix matrix;
  std::vector<Operand> operands() const { return joined(Steered<Step>::operands(), matrix.operands()); }
};

template <class Matrix, class Step>
void run_serial(const SparseProduct<Matrix, Step>& kernel) {
  kernel.run_serial([&](const auto& coefficients, auto& sums) {
    kernel.matrix.multiply_serial([&](std::int32_t row, Scalar product) {
      kernel.step.store(row, product, kernel.step.load(row, coefficients), coefficients, sums);
    });
  });
}

template <class Value, class Step>
int run_on_gpu(const SparseProduct<PatternMatrix<Value>, Step>& kernel, const Gpu& gpu);
template <class Value, class Step>
int run_on_gpu(const SparseProduct<PieceMatrix<Value>, Step>& kernel, const Gpu& gpu);
template <class Value, class Column, class Step>
int run_on_gpu(const SparseProduct<TileMatrix<Value, Column>, Step>& kernel, const Gpu& gpu);

/// The product straight from CSR arrays that the host can read.
template <class I>
void multiply_serial(const CsrOf<I>& csr, const Scalar* values, const Scalar* x, const AddToBase& result) {
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    Scalar sum(0);
    for (I k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k) sum += values[k] * x[csr.column[k]];
    result.y[row] = result.load(row, {}) + result.sign * sum;
  }
}

inline void multiply_transpose_serial(const Csr& csr, const Scalar* values, const Scalar* x, const AddToBase& result) {
  for (std::int32_t column = 0; column < csr.columns; ++column) result.y[column] = result.load(column, {});
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    const Scalar factor = result.sign * x[row];
    for (Index k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k) result.y[csr.column[k]] += values[k] * factor;
  }
}

}  // namespace cudamanaged
