// Sparse matrices that live on the device, and need neither PETSc nor a pattern on the host.
#pragma once

#include "kernels/spmv/plan.hpp"

namespace cudamanaged {

/// A sparsity pattern that matrices share, with the plan of their product.
///
/// A plan is far smaller than the CSR indices. So planning drops the indices, unless rows() has been asked for them.
class DevicePattern {
 public:
  DevicePattern(DevicePtr device, DeviceCsr indices, SpmvRequest request, std::int32_t block = 1)
      : device_(std::move(device)),
        entries_(static_cast<std::size_t>(indices.view().entries) * block * block),
        indices_(std::move(indices)),
        request_(request),
        block_(block),
        keeps_indices_(block > 1) {}

  const DevicePtr& device() const { return device_; }
  /// The values. With blocks, the indices are those of the blocks.
  std::size_t entries() const { return entries_; }
  bool is_planned() const { return plan_.has_value(); }
  /// Whether the indices are there, or follow from the plan.
  bool has_indices() const { return indices_ || plan_.value().takes_any_step(); }
  bool keeps_indices() const { return keeps_indices_; }
  /// Gives back the indices that planning has dropped.
  void restore_indices(DeviceCsr indices) { indices_ = std::move(indices); }

  /// The CSR indices, which then stay for good. Requires has_indices().
  const DeviceCsr& indices() {
    keeps_indices_ = true;
    return indices_ ? *indices_ : indices_.emplace(plan_.value().indices());
  }
  const DeviceRows& rows() { return indices().view(); }
  /// The plan of the product. The first call makes the plan, and waits for the queue.
  const SpmvPlan& plan() {
    if (plan_) return *plan_;
    plan_.emplace(device_, indices_.value(), request_, block_);
    if (!keeps_indices_) indices_.reset();
    return *plan_;
  }

 private:
  DevicePtr device_;
  std::size_t entries_;
  std::optional<DeviceCsr> indices_;
  SpmvRequest request_;
  std::int32_t block_;
  bool keeps_indices_;
  std::optional<SpmvPlan> plan_;
};

/// A pattern, and its values in CSR order. Copies share both. A product with a new type of value needs the kernels that
/// CUDAMANAGED_INSTANTIATE_PRODUCTS makes.
template <class Value>
class DeviceMatrix {
 public:
  /// A matrix with uninitialised values of its own.
  explicit DeviceMatrix(std::shared_ptr<DevicePattern> pattern)
      : pattern_(std::move(pattern)),
        owned_(std::make_shared<Array<Value>>(pattern_->device(), MemoryKind::device, pattern_->entries())),
        values_(owned_->data()) {}
  /// A matrix on values that the caller keeps alive.
  DeviceMatrix(std::shared_ptr<DevicePattern> pattern, const Value* values)
      : pattern_(std::move(pattern)), values_(values) {}

  const std::shared_ptr<DevicePattern>& pattern() const { return pattern_; }
  const Value* values() const { return values_; }
  /// Requires a matrix that owns its values.
  Value* values_to_write() const { return owned_->data(); }

  /// Given a mailbox, a short kernel signals when it has done its reading.
  void multiply(const Scalar* x, const AddToBase& result, Mailbox* mailbox = nullptr) const {
    pattern_->plan().multiply(values_, x, result, mailbox);
  }
  /// Hands the rows of the product to a step. Only if the plan takes any step.
  template <class Step>
  void multiply(const Scalar* x, const Steered<Step>& step) const {
    pattern_->plan().multiply(values_, x, step);
  }

 private:
  std::shared_ptr<DevicePattern> pattern_;
  std::shared_ptr<Array<Value>> owned_;
  const Value* values_;
};

}  // namespace cudamanaged
