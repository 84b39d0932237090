#pragma once

#include "kernels/sparse/keyed_entries.hpp"
#include "kernels/spmv/device_matrix.hpp"
#include "kernels/sweep/elimination.hpp"

namespace cudamanaged {

/// A matrix whose values follow another's, in another order.
class RearrangedMatrix {
 public:
  RearrangedMatrix(const DevicePtr& device, RearrangedPattern pattern)
      : matrix_(std::make_shared<DevicePattern>(device, std::move(pattern.pattern), SpmvRequest::automatic)),
        value_index_(std::move(pattern.value_index)) {}

  void fill(const Scalar* values, std::size_t count, std::uint64_t version) {
    const DevicePattern& pattern = *matrix_.pattern();
    launch_for_each(pattern.device()->queue,
                    LoadEntries{pattern.entries(), {values, count, value_index_.data()}, matrix_.values_to_write()});
    version_ = version;
  }

  const DeviceMatrix<Scalar>& matrix() const { return matrix_; }
  /// Of the values that it was last filled with.
  std::optional<std::uint64_t> version() const { return version_; }

 private:
  DeviceMatrix<Scalar> matrix_;
  Array<std::int32_t> value_index_;
  std::optional<std::uint64_t> version_;
};

}  // namespace cudamanaged
