#pragma once

#include "kernels/amg/block_rows.hpp"

namespace cudamanaged {

/// Some rows of nodes of a matrix, whose values may be kept apart from the others.
struct NodeRange {
  std::int32_t first, end;
  std::int32_t first_value;
  std::size_t values;

  static NodeRange all_of(const BlockRows& rows) { return {0, rows.nodes.rows, 0, rows.entries()}; }
};

/// C = A B for matrices of full blocks, with the terms in a fixed order. It makes some rows of C, from some rows of B.
struct MultiplyByBlocks {
  BlockValues<Scalar> a;
  BlockRows b;
  NodeRange b_range;
  const Scalar* b_values;
  BlockRows c;
  NodeRange c_range;
  Scalar* c_values;
  const Real* signs = nullptr;  ///< If given, each row of B takes the sign of its own.
  /// If given, C = B - omega W^-1 A B, where W holds the weights that these are the scales of.
  const Real* scales = nullptr;
  Real omega = 0;

  /// Later rows of B add to what the earlier ones have left in C.
  CUDAMANAGED_INLINE bool adds() const { return b_range.first > 0; }
  /// The first of a node's blocks of A whose column is at least `inner`.
  CUDAMANAGED_INLINE std::int32_t first_block_from(std::int32_t node, std::int32_t inner) const {
    const DeviceRows& nodes = a.rows.nodes;
    const std::int32_t begin = nodes.row_start[node];
    const std::int32_t end = nodes.row_start[node + 1];
    if (inner == 0 || inner == nodes.columns || begin == end) return inner == 0 ? begin : end;
    const std::int32_t found = DeviceRows::find(nodes.column, begin, end, inner);
    return nodes.column[found] < inner ? found + 1 : found;
  }
  /// Stores one column of a block of C, whose sums are `stride` apart.
  CUDAMANAGED_INLINE void finish(std::int32_t node, std::int32_t block, int within, const Scalar* sums,
                                 int stride) const {
    const std::int32_t own = scales ? b.find(node, c.nodes.column[block]) : -1;
    for (int row = 0; row < c.height; ++row, sums += stride) {
      Scalar& value = c_values[c.place(node, block) + row * c.stride(node) + within - c_range.first_value];
      const Real scale = scales ? scales[node * c.height + row] : 0;
      const Scalar base = own < 0 ? 0 : b_values[b.place(node, own) + row * b.stride(node) + within];
      value = scales ? base - omega * scale * magnitude(scale) * *sums : adds() ? value + *sums : *sums;
    }
  }
  std::vector<Operand> operands() const {
    const std::size_t inner_rows = static_cast<std::size_t>(b.nodes.rows) * b.height;
    return joined(joined(a.operands(), joined(b.nodes.operands(), c.nodes.operands())),
                  {reading(b_values, b_range.values), writing(c_values, c_range.values), reading(signs, inner_rows),
                   reading(scales, inner_rows)});
  }
};

void run_serial(const MultiplyByBlocks& kernel);
int run_on_gpu(const MultiplyByBlocks& kernel, const Gpu& gpu);

}  // namespace cudamanaged
