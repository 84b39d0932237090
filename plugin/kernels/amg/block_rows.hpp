// A matrix of full blocks, as in elasticity. Its pattern is that of the nodes, and so a fraction of the size. Its
// values stay in the order of the single rows.
#pragma once

#include "kernels/sparse/device_csr.hpp"

namespace cudamanaged {

struct BlockShape {
  static constexpr int most_side = 6;

  int height, width;
};

struct BlockRows : BlockShape {
  DeviceRows nodes;

  std::size_t entries() const { return static_cast<std::size_t>(nodes.entries) * height * width; }
  /// Where the first row of a node's block starts. Its next row is stride() further.
  CUDAMANAGED_INLINE std::int32_t place(std::int32_t node, std::int32_t block) const {
    return (nodes.row_start[node] * (height - 1) + block) * width;
  }
  CUDAMANAGED_INLINE std::int32_t stride(std::int32_t node) const {
    return (nodes.row_start[node + 1] - nodes.row_start[node]) * width;
  }
  /// The node's block in a column, or -1.
  CUDAMANAGED_INLINE std::int32_t find(std::int32_t node, std::int32_t column) const {
    const std::int32_t begin = nodes.row_start[node];
    const std::int32_t end = nodes.row_start[node + 1];
    const std::int32_t found = DeviceRows::find(nodes.column, begin, end, column);
    return begin < end && nodes.column[found] == column ? found : -1;
  }
};

/// The values of such a matrix, or of the one that it is the transpose of.
template <class Value>
struct BlockValues {
  /// Entry (i, j) of a block is at `first` + i `down` + j `across`.
  struct Block {
    std::int32_t first, down, across;
  };

  BlockRows rows;
  const Value* values;
  BlockRows original = {};
  const std::int32_t* block_index = nullptr;  ///< For a transpose, where each block is in the original.

  CUDAMANAGED_INLINE Block block_at(std::int32_t node, std::int32_t block) const {
    if (!block_index) return {rows.place(node, block), rows.stride(node), 1};
    const std::int32_t other = rows.nodes.column[block];
    return {original.place(other, block_index[block]), 1, original.stride(other)};
  }
  std::vector<Operand> operands() const {
    return joined(joined(rows.nodes.operands(), original.nodes.operands()),
                  {reading(values, rows.entries()), reading(block_index, rows.nodes.entries)});
  }
};

}  // namespace cudamanaged
