#pragma once

#include "kernels/sparse/device_csr.hpp"

namespace cudamanaged {

enum class Half { lower, upper };

/// A row's place in its node. A node is a run of rows with the same columns, which SOR relaxes as one block.
struct InNode {
  static constexpr int max_rows = 256;

  std::uint8_t before = 0;  ///< The node's rows before this one.
  std::uint8_t after = 0;

  CUDAMANAGED_INLINE int rows() const { return before + after + 1; }
  /// Where a row of the inverse of the node's diagonal block starts, if there is room for `most` values a row.
  CUDAMANAGED_INLINE std::size_t inverse_row(std::size_t row, std::size_t most) const {
    return (row - before) * most + static_cast<std::size_t>(before) * rows();
  }
};

/// A square pattern with sorted columns and every diagonal entry.
struct SquareRows : DeviceRows {
  const std::int32_t* diagonal;
  const InNode* nodes = nullptr;  ///< Null if each row is a node.

  CUDAMANAGED_INLINE InNode node_of(std::int32_t row) const { return nodes ? nodes[row] : InNode{}; }
  std::vector<Operand> operands() const {
    return joined(DeviceRows::operands(), {reading(diagonal, rows), reading(nodes, rows)});
  }
};

/// The entries on one side of the nodes' diagonal blocks. Each makes its row wait for the row that its column names.
struct Triangle : SquareRows {
  Half half;

  CUDAMANAGED_INLINE std::int32_t begin(std::int32_t row) const {
    return half == Half::lower ? row_start[row] : diagonal[row] + node_of(row).after + 1;
  }
  CUDAMANAGED_INLINE std::int32_t end(std::int32_t row) const {
    return half == Half::lower ? diagonal[row] - node_of(row).before : row_start[row + 1];
  }
  /// The row that a plain loop takes at this step. The map is its own inverse.
  CUDAMANAGED_INLINE std::int32_t row_at(std::size_t step) const {
    return static_cast<std::int32_t>(half == Half::lower ? step : rows - 1 - step);
  }
};

/// The values of a pattern, which may be those of another in another order.
struct EntryValues {
  const Scalar* values;
  std::size_t size;
  const std::int32_t* index;  ///< Null for the same order. Otherwise where each entry's value is, or -1 for a zero.

  CUDAMANAGED_INLINE Scalar operator[](std::int32_t entry) const {
    const std::int32_t at = index ? index[entry] : entry;
    return at < 0 ? Scalar(0) : values[at];
  }
  std::vector<Operand> operands(std::size_t entries) const { return {reading(values, size), reading(index, entries)}; }
};

}  // namespace cudamanaged
