// The inverses of a sparse matrix's diagonal blocks, each stored by columns.
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/core/step.hpp"
#include "kernels/dense/inverse.hpp"
#include "kernels/sparse/scalar_rows.hpp"

namespace cudamanaged {

/// How the rows are split into blocks: evenly, or by lists.
struct DiagonalBlocks {
  struct Block {
    std::int32_t first_row, rows;
    std::size_t first_value;
  };

  std::size_t count, rows, values;
  std::int32_t even_rows;  ///< Used if there is no list.
  const Block* list = nullptr;
  const std::int32_t* of_row = nullptr;  ///< The number of each row's block, if there is a list.

  CUDAMANAGED_INLINE Block at(std::size_t k) const {
    return list ? list[k] : Block{static_cast<std::int32_t>(k) * even_rows, even_rows, k * even_rows * even_rows};
  }
  CUDAMANAGED_INLINE Block around(std::uint32_t row) const { return at(list ? of_row[row] : row / even_rows); }
  std::vector<Operand> operands() const { return {reading(list, count), reading(of_row, rows)}; }
};

/// Copies each row's part of its diagonal block. Entries that the pattern lacks are zeros.
struct TakeDiagonalBlocks : NoLoad {
  std::size_t size;
  DiagonalBlocks blocks;
  ValueRows pattern;
  const Scalar* values;
  Scalar* out;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto row = static_cast<std::int32_t>(i);
    const DiagonalBlocks::Block block = blocks.around(row);
    for (std::int32_t j = 0; j < block.rows; ++j) {
      const std::int32_t place = pattern.find(row, block.first_row + j);
      out[block.first_value + static_cast<std::size_t>(j) * block.rows + (row - block.first_row)] =
          place < 0 ? Scalar(0) : values[place];
    }
  }
  std::vector<Operand> operands() const {
    return joined(joined(blocks.operands(), pattern.operands()),
                  {reading(values, pattern.values()), writing(out, blocks.values)});
  }
};

/// Inverts the blocks in place. Counts those that are singular, or are one entry below `smallest`.
struct InvertDiagonalBlocks : reduction::Summing<Real, 1> {
  static constexpr std::int32_t small_rows = 8;

  std::size_t size;
  DiagonalBlocks blocks;
  Real smallest;
  Scalar* values;
  std::int32_t* pivots;  ///< One for each row.

  CUDAMANAGED_INLINE Real term(std::size_t k, int) const {
    const DiagonalBlocks::Block block = blocks.at(k);
    Scalar* const a = values + block.first_value;
    if (block.rows == 1 && magnitude(*a) < smallest) return 1;
    if (block.rows > small_rows) return invert(Alone{}, a, block.rows, pivots + block.first_row) ? 0 : 1;
    // A GPU interleaves its threads' own arrays, so that a warp's accesses to them come together.
    Scalar own[small_rows * small_rows];
    std::int32_t own_pivots[small_rows];
    const std::int32_t entries = block.rows * block.rows;
    for (std::int32_t i = 0; i < entries; ++i) own[i] = a[i];
    const bool is_regular = invert(Alone{}, own, block.rows, own_pivots);
    for (std::int32_t i = 0; i < entries; ++i) a[i] = own[i];
    return is_regular ? 0 : 1;
  }
  std::vector<Operand> operands() const {
    return joined(blocks.operands(), {writing(values, blocks.values), scratch(pivots, blocks.rows)});
  }
};

/// y = the blocks, or their transposes, times x. Moves the blocks and 2 words a row.
struct MultiplyDiagonalBlocks : StepOf<Gate, 0> {
  using Loaded = Scalar;
  std::size_t size;
  DiagonalBlocks blocks;
  const Scalar* values;
  bool transposed;
  const Scalar* x;
  Scalar* y;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    const DiagonalBlocks::Block block = blocks.around(static_cast<std::uint32_t>(i));
    const std::size_t step = transposed ? 1 : block.rows;
    const Scalar* const row = values + block.first_value + (i - block.first_row) * (transposed ? block.rows : 1);
    Scalar sum(0);
    for (std::int32_t j = 0; j < block.rows; ++j) sum += row[j * step] * x[block.first_row + j];
    return sum;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { y[i] = value; }
  std::vector<Operand> operands() const {
    return joined(blocks.operands(), {reading(values, blocks.values), reading(x, size), writing(y, size)});
  }
};

}  // namespace cudamanaged
