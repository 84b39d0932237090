#pragma once

#include "kernels/amg/cycle_steps.hpp"
#include "kernels/spmv/blend.hpp"
#include "kernels/spmv/device_matrix.hpp"

namespace cudamanaged {

/// A scaled matrix that a cycle multiplies by, in single precision or in PETSc's.
class CycleMatrix {
 public:
  CycleMatrix(std::shared_ptr<DevicePattern> pattern, bool full_precision)
      : pattern_(std::move(pattern)),
        narrow_(pattern_->device(), MemoryKind::device, full_precision ? 0 : pattern_->entries()),
        wide_(pattern_->device(), MemoryKind::device, full_precision ? pattern_->entries() : 0) {
    pattern_->rows();  // New values need the indices, which planning would drop.
    pattern_->plan();
  }
  CycleMatrix(const DevicePtr& device, DeviceCsr indices, bool full_precision)
      : CycleMatrix(std::make_shared<DevicePattern>(device, std::move(indices), SpmvRequest::offsets16),
                    full_precision) {}

  /// Changes to PETSc's precision. The values are lost.
  void widen() {
    narrow_ = {};
    wide_ = {pattern_->device(), MemoryKind::device, pattern_->entries()};
  }

  const DeviceRows& rows() const { return pattern_->rows(); }
  KeptValues values() const { return {narrow_.data(), wide_.data()}; }
  /// A row with no entries may be skipped, so a matrix that has such rows must be added to `y` in place. The blend is
  /// plain.
  void multiply(Gate* gate, const Scalar* v, const Blend& blend) const {
    const Steered<PlainBlend> step{{blend}, {}, gate};
    narrow_.size() > 0 ? pattern_->plan().multiply(narrow_.data(), v, step)
                       : pattern_->plan().multiply(wide_.data(), v, step);
  }

 private:
  std::shared_ptr<DevicePattern> pattern_;
  Array<float> narrow_;
  Array<Scalar> wide_;
};

/// A CycleMatrix that follows the transpose of another.
struct TransposedMatrix {
  TransposedMatrix(const DevicePtr& device, RearrangedPattern pattern, bool full_precision)
      : matrix(device, std::move(pattern.pattern), full_precision), value_index(std::move(pattern.value_index)) {}

  void follow(Queue& queue, const CycleMatrix& original) const {
    launch_for_each(queue, TransposeValues{value_index.size(), original.values(), matrix.values(), value_index.data()});
  }

  CycleMatrix matrix;
  Array<std::int32_t> value_index;
};

}  // namespace cudamanaged
