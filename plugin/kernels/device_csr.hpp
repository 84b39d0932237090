#pragma once

#include "kernels/launch.hpp"
#include "kernels/spmv_layout.hpp"
#include "memory/array.hpp"

namespace cudamanaged {

/// A sparsity pattern as kernels take it.
struct DeviceRows {
  std::int32_t rows;
  std::int32_t columns;
  std::int32_t entries;
  const std::int32_t* row_start;
  const std::int32_t* column;  ///< Null for kernels that need only the rows' extents.

  std::vector<Operand> operands() const {
    return {reading(row_start, rows + std::size_t{1}), reading(column, entries)};
  }
  /// The entry of a row with sorted columns that has the column, which must be there.
  CUDAMANAGED_INLINE static std::int32_t find(const std::int32_t* column, std::int32_t begin, std::int32_t end,
                                              std::int32_t wanted) {
    while (end - begin > 1) {
      const std::int32_t middle = begin + (end - begin) / 2;
      (column[middle] <= wanted ? begin : end) = middle;
    }
    return begin;
  }
};

inline Array<std::int32_t> upload_indices(const DevicePtr& device, const Index* indices, std::size_t count) {
  constexpr const char* reason = "matrix indices";
  if constexpr (std::is_same_v<Index, std::int32_t>) {
    return {device, reinterpret_cast<const std::int32_t*>(indices), count, reason};
  }
  return {device, std::vector<std::int32_t>(indices, indices + count), reason};
}

/// A plain copy of a pattern in device memory.
class DeviceCsr {
 public:
  DeviceCsr(const DevicePtr& device, const Csr& csr)
      : row_start_(upload_indices(device, csr.row_start, csr.rows + std::size_t{1})),
        column_(upload_indices(device, csr.column, csr.entries())),
        view_{csr.rows, csr.columns, csr.entries(), row_start_.data(), column_.data()} {}

  const DeviceRows& view() const { return view_; }

 private:
  Array<std::int32_t> row_start_;
  Array<std::int32_t> column_;
  DeviceRows view_;
};

}  // namespace cudamanaged
