#pragma once

#include "kernels/sparse/device_csr.hpp"

namespace cudamanaged {

/// The single rows of a pattern whose entries are square blocks, each stored by columns. A row's values are then evenly
/// spaced: they go from begin() up to end() in steps of `block`. AIJ has blocks of size 1.
template <class Pattern>
struct ScalarRows {
  Pattern blocks;
  std::int32_t block = 1;

  CUDAMANAGED_INLINE std::int32_t rows() const { return blocks.rows * block; }
  CUDAMANAGED_INLINE std::int32_t columns() const { return blocks.columns * block; }
  CUDAMANAGED_INLINE std::uint32_t area() const { return block * block; }
  CUDAMANAGED_INLINE std::uint32_t begin(std::uint32_t row) const {
    return block == 1 ? blocks.row_start[row] : blocks.row_start[row / block] * area() + row % block;
  }
  CUDAMANAGED_INLINE std::uint32_t end(std::uint32_t row) const {
    return block == 1 ? blocks.row_start[row + 1] : blocks.row_start[row / block + 1] * area();
  }
  CUDAMANAGED_INLINE std::int32_t column_of(std::uint32_t value) const {
    return static_cast<std::int32_t>(block == 1 ? blocks.column[value]
                                                : blocks.column[value / area()] * block + value / block % block);
  }

  /// The place of a value, or -1 if the pattern lacks it.
  CUDAMANAGED_INLINE std::int32_t find(std::int32_t row, std::int32_t column) const {
    auto first = static_cast<std::int32_t>(blocks.row_start[row / block]);
    const auto last = static_cast<std::int32_t>(blocks.row_start[row / block + 1]);
    const std::int32_t wanted = column / block;
    for (std::int32_t beyond = last; first < beyond;) {
      const std::int32_t middle = first + (beyond - first) / 2;
      blocks.column[middle] < wanted ? first = middle + 1 : beyond = middle;
    }
    if (first == last || blocks.column[first] != wanted) return -1;
    return (first * block + column % block) * block + row % block;
  }
};

using HostRows = ScalarRows<Csr>;

struct ValueRows : ScalarRows<DeviceRows> {
  CUDAMANAGED_INLINE std::size_t values() const { return std::size_t{area()} * blocks.entries; }
  std::vector<Operand> operands() const { return blocks.operands(); }
};

}  // namespace cudamanaged
