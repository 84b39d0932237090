// Sparse matrix-vector kernels. Their serial twins are in spmv_serial.cpp.
#pragma once

#include "kernels/signal.hpp"
#include "kernels/spmv_layout.hpp"

namespace cudamanaged {

/// y = base + sign * A x. The base may be null, or y itself.
struct Product {
  const Scalar* values;
  const Scalar* x;
  const Scalar* base;
  Scalar* y;
  Real sign = 1;

  CUDAMANAGED_INLINE void store(std::int32_t row, Scalar sum) const {
    y[row] = base ? base[row] + sign * sum : sign * sum;
  }
};

/// What the kernels have in common.
struct SparseKernel {
  std::int32_t rows;
  std::int32_t columns;
  std::int32_t entries;
  Product product;
  const std::int32_t* value_index;  ///< Null unless this is a transpose, which reads the original's values.
  Signal signal;

  CUDAMANAGED_INLINE const Scalar* value(std::int32_t entry) const {
    return product.values + (value_index ? value_index[entry] : entry);
  }
  std::vector<Operand> operands_with(std::vector<Operand> indices) const;
};

/// Moves sizeof(Scalar) bytes an entry, and one byte a row beside the vectors.
struct PatternProduct : SparseKernel {
  int width;
  std::size_t patterns;
  const std::uint8_t* row_pattern;
  const std::int32_t* group_start;
  const std::int32_t* lengths;
  const std::int32_t* offsets;

  std::vector<Operand> operands() const;
};

/// Moves sizeof(Scalar) + sizeof(Column) bytes an entry, and two bytes a row beside the vectors.
/// Rows that are not listed are left alone.
template <class Column>
struct TileProduct : SparseKernel {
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
  unsigned* pieces_done;  ///< By split row, and zero between launches.

  CUDAMANAGED_INLINE std::int32_t row_at(std::int32_t listed) const {
    return listed_rows ? listed_rows[listed] : listed;
  }
  std::vector<Operand> operands() const {
    return operands_with({reading(tiles, tile_count), reading(column, entries), reading(row_end, listed_count),
                          reading(listed_rows, listed_count), reading(split_rows, split_count),
                          writing(piece_sums, piece_count), writing(pieces_done, split_count)});
  }
};

void run_serial(const PatternProduct& kernel);
int run_on_gpu(const PatternProduct& kernel, const Platform& platform);
template <class Column>
void run_serial(const TileProduct<Column>& kernel);
template <class Column>
int run_on_gpu(const TileProduct<Column>& kernel, const Platform& platform);

/// The product straight from CSR arrays that the host can read.
template <class I>
void multiply_serial(const CsrOf<I>& csr, const Product& product) {
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    Scalar sum(0);
    for (I k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k) sum += product.values[k] * product.x[csr.column[k]];
    product.store(row, sum);
  }
}

void multiply_transpose_serial(const Csr& csr, const Product& product);

}  // namespace cudamanaged
