#pragma once

#include "kernels/amg/block_rows.hpp"
#include "kernels/spmv/blend.hpp"

namespace cudamanaged {

/// Hands the rows of the product with a matrix of full blocks to a blend. Moves the values, and 4 bytes a block.
template <class Value>
struct NodeProduct : Steered<PlainBlend> {
  BlockValues<Value> matrix;
  const Scalar* x;

  std::vector<Operand> operands() const {
    return joined(joined(Steered::operands(), matrix.operands()),
                  {reading(x, static_cast<std::size_t>(matrix.rows.nodes.columns) * matrix.rows.width)});
  }
};

template <class Value>
void run_serial(const NodeProduct<Value>& kernel) {
  const BlockRows& rows = kernel.matrix.rows;
  kernel.run_serial([&](const auto& coefficients, auto& no_sums) {
    for (std::int32_t node = 0; node < rows.nodes.rows; ++node) {
      Scalar sums[BlockShape::most_side] = {};
      for (std::int32_t k = rows.nodes.row_start[node]; k < rows.nodes.row_start[node + 1]; ++k) {
        const auto [first, down, across] = kernel.matrix.block_at(node, k);
        const Scalar* const x = kernel.x + std::ptrdiff_t{rows.nodes.column[k]} * rows.width;
        for (int i = 0; i < rows.height; ++i) {
          for (int j = 0; j < rows.width; ++j) sums[i] += kernel.matrix.values[first + i * down + j * across] * x[j];
        }
      }
      for (int i = 0; i < rows.height; ++i) {
        const std::size_t row = static_cast<std::size_t>(node) * rows.height + i;
        kernel.step.store(row, sums[i], kernel.step.load(row, coefficients), coefficients, no_sums);
      }
    }
  });
}

template <class Value>
int run_on_gpu(const NodeProduct<Value>& kernel, const Gpu& gpu);

}  // namespace cudamanaged
