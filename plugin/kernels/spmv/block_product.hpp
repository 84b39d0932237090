#pragma once

#include "kernels/sparse/scalar_rows.hpp"
#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

/// The product with a matrix of square blocks. Moves the values, 4 bytes a block and 4 a row of blocks, beside the
/// vectors.
struct BlockProduct {
  ValueRows pattern;
  const Scalar *values, *x;
  AddToBase result;
  const Gate* gate = nullptr;
  Signal signal = {};

  std::vector<Operand> operands() const {
    std::vector<Operand> all =
        joined(joined(pattern.operands(), result.operands()),
               {reading(values, pattern.values()), reading(x, pattern.columns()), reading(gate, 1)});
    signal.add_operands(all);
    return all;
  }
};

/// The product straight from arrays that the host can read.
template <class Pattern>
void multiply_blocks_serial(const ScalarRows<Pattern>& pattern, const Scalar* values, const Scalar* x,
                            const AddToBase& result, bool transposed) {
  const std::size_t block = pattern.block;
  for (std::size_t i = 0; i < result.size; ++i) result.y[i] = result.load(i, {});
  for (std::size_t row = 0; row < static_cast<std::size_t>(pattern.blocks.rows); ++row) {
    for (auto k = pattern.blocks.row_start[row]; k < pattern.blocks.row_start[row + 1]; ++k) {
      const std::size_t column = pattern.blocks.column[k];
      const Scalar* const from = x + (transposed ? row : column) * block;
      Scalar* const to = result.y + (transposed ? column : row) * block;
      const Scalar* value = values + k * block * block;
      for (std::size_t j = 0; j < block; ++j) {
        for (std::size_t i = 0; i < block; ++i)
          to[transposed ? j : i] += result.sign * *value++ * from[transposed ? i : j];
      }
    }
  }
}

inline void run_serial(const BlockProduct& kernel) {
  if (kernel.gate && kernel.gate->coefficients.stopped) return;
  multiply_blocks_serial(kernel.pattern, kernel.values, kernel.x, kernel.result, false);
  if (kernel.signal.words) kernel.signal.send(0);
}

int run_on_gpu(const BlockProduct& kernel, const Gpu& gpu);

}  // namespace cudamanaged
