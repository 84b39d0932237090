// The kernels that go between a matrix's single rows and its nodes, and that scale it by nodes.
#pragma once

#include "kernels/amg/block_rows.hpp"
#include "kernels/amg/row_steps.hpp"

namespace cudamanaged {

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

/// The base of a body over the columns of each node's rows.
struct OverBlockColumns {
  struct Row {
    std::int32_t index, length;
    std::int32_t first_block, first_value;
  };
  struct Value {};

  explicit OverBlockColumns(const BlockRows& rows) : size(rows.nodes.rows), blocks(rows) {}

  std::size_t mean_length() const { return blocks.entries() / size; }
  CUDAMANAGED_INLINE Row start(std::int32_t node) const {
    const std::int32_t first = blocks.nodes.row_start[node];
    return {node, blocks.stride(node), first, blocks.place(node, first)};
  }
  CUDAMANAGED_INLINE std::int32_t column_of(const Row& row, std::int32_t k) const {
    return blocks.nodes.column[row.first_block + k / blocks.width] * blocks.width + k % blocks.width;
  }
  CUDAMANAGED_INLINE static Value combine(Value, Value) { return {}; }
  CUDAMANAGED_INLINE static void finish(const Row&, Value) {}

  std::size_t size;
  BlockRows blocks;
};

/// The single rows' columns.
struct ExpandColumns : OverBlockColumns {
  std::int32_t* column;

  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const std::int32_t expanded = column_of(row, k);
    for (int i = 0; i < blocks.height; ++i) column[row.first_value + i * row.length + k] = expanded;
    return {};
  }
  std::vector<Operand> operands() const { return joined(blocks.nodes.operands(), {writing(column, blocks.entries())}); }
};

/// ScaleEntries, by nodes.
struct ScaleBlocks : OverBlockColumns {
  const Scalar* values;
  EntryScaling scaling;

  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const std::int32_t column = column_of(row, k);
    for (int i = 0; i < blocks.height; ++i) {
      const std::int32_t at = row.first_value + i * row.length + k;
      scaling.set(at, row.index * blocks.height + i, column, values[at]);
    }
    return {};
  }
  std::vector<Operand> operands() const {
    return joined(joined(blocks.nodes.operands(), {reading(values, blocks.entries())}),
                  scaling.operands(size * blocks.height, static_cast<std::size_t>(blocks.nodes.columns) * blocks.width,
                                   blocks.entries()));
  }
};

}  // namespace cudamanaged
