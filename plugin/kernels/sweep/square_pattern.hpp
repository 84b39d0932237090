#pragma once

#include <optional>

#include "kernels/sparse/keyed_entries.hpp"
#include "kernels/sweep/orders.hpp"

namespace cudamanaged {

/// Empty orders are the identity. With `mirrors`, the lower triangle is the image of the upper one. The result has no
/// index of values if those keep their order.
RearrangedPattern permute(const DevicePtr& device, const DeviceCsr& matrix, const Order& rows, const Order& columns,
                          bool mirrors);

/// A pattern that sweeps can follow, made from that of a matrix.
class SquarePattern {
 public:
  // Each of these gives nothing if the result would lack a diagonal entry. The matrix is square, with some entries.
  /// An empty `value_index` says that the entries are in the matrix's order.
  static std::optional<SquarePattern> of(const DevicePtr& device, DeviceCsr indices,
                                         Array<std::int32_t> value_index = {});
  static std::optional<SquarePattern> permuted(const DevicePtr& device, const DeviceCsr& matrix, const Order& rows,
                                               const Order& columns, bool mirrors);

  /// The result's values are found among those of this pattern, not the matrix.
  SquarePattern transposed(const DevicePtr& device) const;

  SquareRows rows() const { return {indices_.view(), diagonal_.data()}; }
  const DeviceCsr& indices() const { return indices_; }
  const Array<std::int32_t>& value_index() const { return value_index_; }
  EntryValues values_among(const Scalar* values, std::size_t size) const { return {values, size, value_index_.data()}; }

 private:
  SquarePattern(DeviceCsr indices, Array<std::int32_t> value_index, Array<std::int32_t> diagonal)
      : indices_(std::move(indices)), value_index_(std::move(value_index)), diagonal_(std::move(diagonal)) {}

  DeviceCsr indices_;
  Array<std::int32_t> value_index_, diagonal_;
};

}  // namespace cudamanaged
