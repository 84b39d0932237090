// The set-up's products for a matrix of full blocks, as in elasticity. Patterns are those of the nodes, and so a
// fraction of the size. Values stay in the order of the single rows.
#pragma once

#include "kernels/amg/for_rows.hpp"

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
  CUDAMANAGED_INLINE std::int32_t node_of(std::int32_t block) const {
    return DeviceRows::find(nodes.row_start, 0, nodes.rows, block);
  }
};

/// Lists the nodes' pattern, and notes if the rows are not made of full blocks.
struct ListNodes : OverEachEntry {
  BlockShape shape;
  std::int32_t *row_start, *column;
  std::int32_t* is_irregular;

  CUDAMANAGED_INLINE Row start(std::int32_t i) const {
    Row row = OverRows::start(i);
    const Row first = OverRows::start(i - i % shape.height);
    const std::int32_t area = shape.height * shape.width;
    if (i % shape.height == 0) row_start[i / shape.height] = row.own_begin / area;
    if (i == 0) row_start[size / shape.height] = matrix.own.pattern.entries / area;
    const bool is_regular = row.length == first.length && row.length % shape.width == 0 &&
                            first.own_begin % area == 0 &&
                            first.own_begin + first.length * shape.height <= matrix.own.pattern.entries;
    if (!is_regular) *is_irregular = 1;
    row.length = is_regular ? row.length : 0;
    row.others_begin = first.own_begin;
    return row;
  }
  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const std::int32_t* const columns = matrix.own.pattern.column;
    const std::int32_t block = k / shape.width;
    const std::int32_t node = columns[row.others_begin + block * shape.width] / shape.width;
    if (columns[row.own_begin + k] != node * shape.width + k % shape.width) *is_irregular = 1;
    if (row.own_begin == row.others_begin && k % shape.width == 0)
      column[row.own_begin / (shape.height * shape.width) + block] = node;
    return {};
  }
  std::vector<Operand> operands() const {
    const std::size_t blocks = matrix.entries() / shape.height / shape.width;
    return joined(matrix.own.pattern.operands(),
                  {scratch(row_start, size / shape.height + 1), scratch(column, blocks), writing(is_irregular, 1)});
  }
};

/// The starts of the single rows, and the end of the last.
struct ExpandStarts : NoLoad {
  std::size_t size;
  BlockRows blocks;
  std::int32_t* row_start;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    const auto node = static_cast<std::int32_t>(row / blocks.height);
    const auto within = static_cast<std::int32_t>(row % blocks.height);
    row_start[row] = blocks.place(node, blocks.nodes.row_start[node]) + (within > 0 ? within * blocks.stride(node) : 0);
  }
  std::vector<Operand> operands() const { return joined(blocks.nodes.operands(), {writing(row_start, size)}); }
};

/// The single rows' columns, with a thread for each column of a block. For the transpose of `original`, also where each
/// value is in that.
struct ExpandColumns : NoLoad {
  std::size_t size;
  BlockRows blocks;
  std::int32_t* column;
  BlockRows original = {};
  const std::int32_t* block_index = nullptr;
  std::int32_t* value_index = nullptr;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto block = static_cast<std::int32_t>(i / blocks.width);
    const auto within = static_cast<std::int32_t>(i % blocks.width);
    const std::int32_t node = blocks.node_of(block);
    const std::int32_t other = blocks.nodes.column[block];
    for (int row = 0; row < blocks.height; ++row) {
      const std::int32_t at = blocks.place(node, block) + row * blocks.stride(node) + within;
      column[at] = other * blocks.width + within;
      if (value_index)
        value_index[at] = original.place(other, block_index[block]) + within * original.stride(other) + row;
    }
  }
  std::vector<Operand> operands() const {
    return joined(joined(blocks.nodes.operands(), original.nodes.operands()),
                  {writing(column, blocks.entries()), reading(block_index, blocks.nodes.entries),
                   writing(value_index, blocks.entries())});
  }
};

/// C = A B, with a thread for each column of a block of C, which adds its terms in a fixed order.
struct MultiplyByBlocks : NoLoad {
  std::size_t size;
  BlockRows a, b, c;
  const Scalar *a_values, *b_values;
  Scalar* c_values;
  /// If A is a transpose, the values are this matrix's, and the index says where each block is in it.
  BlockRows original = {};
  const std::int32_t* block_index = nullptr;
  const Real* signs = nullptr;  ///< If given, each row of B takes the sign of its own.
  /// If given, C = B - omega W^-1 A B, where W holds the weights that these are the scales of.
  const Real* scales = nullptr;
  Real omega = 0;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto block = static_cast<std::int32_t>(i / c.width);
    const auto within = static_cast<std::int32_t>(i % c.width);
    const std::int32_t node = c.node_of(block);
    const std::int32_t column = c.nodes.column[block];
    Scalar sums[BlockShape::most_side] = {};
    for (std::int32_t k = a.nodes.row_start[node]; k < a.nodes.row_start[node + 1]; ++k) {
      const std::int32_t inner = a.nodes.column[k];
      const std::int32_t found = b.find(inner, column);
      if (found < 0) continue;
      const Scalar* right = b_values + b.place(inner, found) + within;
      const Scalar* left = a_values + (block_index ? original.place(inner, block_index[k]) : a.place(node, k));
      const std::int32_t down = block_index ? 1 : a.stride(node);
      const std::int32_t across = block_index ? original.stride(inner) : 1;
      for (int term = 0; term < b.height; ++term, right += b.stride(inner), left += across) {
        const Scalar factor = signs && signs[inner * b.height + term] < 0 ? -*right : *right;
        CUDAMANAGED_UNROLL
        for (int row = 0; row < BlockShape::most_side; ++row) {
          if (row < c.height) sums[row] += left[std::ptrdiff_t{row} * down] * factor;
        }
      }
    }
    const std::int32_t own = scales ? b.find(node, column) : -1;
    CUDAMANAGED_UNROLL
    for (int row = 0; row < BlockShape::most_side; ++row) {
      if (row >= c.height) break;
      const Real scale = scales ? scales[node * c.height + row] : 0;
      const Scalar base = own < 0 ? 0 : b_values[b.place(node, own) + row * b.stride(node) + within];
      c_values[c.place(node, block) + row * c.stride(node) + within] =
          scales ? base - omega * scale * magnitude(scale) * sums[row] : sums[row];
    }
  }
  std::vector<Operand> operands() const {
    const std::size_t inner_rows = static_cast<std::size_t>(b.nodes.rows) * b.height;
    return joined(
        joined(joined(a.nodes.operands(), b.nodes.operands()), joined(c.nodes.operands(), original.nodes.operands())),
        {reading(a_values, a.entries()), reading(b_values, b.entries()), writing(c_values, c.entries()),
         reading(block_index, a.nodes.entries), reading(signs, inner_rows), reading(scales, inner_rows)});
  }
};

}  // namespace cudamanaged
