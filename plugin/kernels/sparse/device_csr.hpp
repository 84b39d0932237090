#pragma once

#include <algorithm>

#include "kernels/core/launch.hpp"
#include "kernels/sparse/csr.hpp"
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

inline void download_indices(const Array<std::int32_t>& indices, Index* to) {
  constexpr const char* reason = "matrix indices";
  if constexpr (std::is_same_v<Index, std::int32_t>) {
    indices.download(reinterpret_cast<std::int32_t*>(to), indices.size(), reason);
  } else {
    std::vector<std::int32_t> narrow(indices.size());
    indices.download(narrow.data(), narrow.size(), reason);
    std::copy(narrow.begin(), narrow.end(), to);
  }
}

/// A pattern as plain CSR in device memory. Copies share the arrays.
class DeviceCsr {
 public:
  using Indices = std::shared_ptr<const Array<std::int32_t>>;

  DeviceCsr(std::int32_t columns, Array<std::int32_t> row_start, Array<std::int32_t> column)
      : row_start_(std::make_shared<Array<std::int32_t>>(std::move(row_start))),
        column_(std::make_shared<Array<std::int32_t>>(std::move(column))),
        view_{static_cast<std::int32_t>(row_start_->size() - 1), columns, static_cast<std::int32_t>(column_->size()),
              row_start_->data(), column_->data()} {}
  DeviceCsr(const DevicePtr& device, const Csr& csr)
      : DeviceCsr(csr.columns, upload_indices(device, csr.row_start, csr.rows + std::size_t{1}),
                  upload_indices(device, csr.column, csr.entries())) {}

  const DeviceRows& view() const { return view_; }
  const Indices& shared_columns() const { return column_; }

  std::vector<Index> download_row_starts() const {
    std::vector<Index> starts(row_start_->size());
    download_indices(*row_start_, starts.data());
    return starts;
  }
  void download_columns(Index* to) const { download_indices(*column_, to); }
  OwnedCsr download() const {
    OwnedCsr csr{view_.columns, download_row_starts(), std::vector<Index>(column_->size())};
    download_columns(csr.column.data());
    return csr;
  }

 private:
  Indices row_start_, column_;
  DeviceRows view_;
};

}  // namespace cudamanaged
