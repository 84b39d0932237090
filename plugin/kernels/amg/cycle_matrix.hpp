#pragma once

#include "kernels/amg/block_rows.hpp"
#include "kernels/amg/cycle_steps.hpp"
#include "kernels/spmv/blend.hpp"
#include "kernels/spmv/device_matrix.hpp"

namespace cudamanaged {

/// The pattern of a matrix of full blocks. Copies share the arrays.
struct NodePattern {
  BlockShape shape;
  DeviceCsr nodes;
  std::shared_ptr<const RearrangedPattern> transposed = nullptr;

  BlockRows view() const { return {shape, nodes.view()}; }
  void prepare_transpose(const DevicePtr& device) {
    if (!transposed) transposed = std::make_shared<RearrangedPattern>(transpose(device, nodes.view()));
  }
  /// Comes after prepare_transpose().
  template <class Value>
  BlockValues<Value> transpose_of(const Value* values) const {
    return {{{shape.width, shape.height}, transposed->pattern.view()}, values, view(), transposed->value_index.data()};
  }
};

/// A scaled matrix that a cycle multiplies by, in single precision or in PETSc's. It goes by nodes if it has them, and
/// then needs the pattern of its single rows only for rows().
class CycleMatrix {
 public:
  CycleMatrix(DevicePtr device, std::shared_ptr<DevicePattern> pattern, std::optional<NodePattern> nodes,
              bool full_precision);
  static std::shared_ptr<DevicePattern> pattern_of(const DevicePtr& device, DeviceCsr indices) {
    return std::make_shared<DevicePattern>(device, std::move(indices), SpmvRequest::irregular);
  }

  /// Changes to PETSc's precision. The values are lost.
  void widen();

  const DeviceRows& rows() const { return pattern_->rows(); }
  const std::optional<NodePattern>& nodes() const { return nodes_; }
  std::size_t entries() const { return narrow_.size() + wide_.size(); }
  /// The values' memory, for other work until the next scale().
  Slabs::Range spare_memory() const;

  void scale(const Scalar* unscaled, EntryScaling scaling);
  /// Comes between new values and a transposed product.
  void prepare_transpose();
  /// Only for a matrix that has no nodes.
  const RearrangedPattern& transposed_pattern();

  /// A row with no entries may be skipped, so a matrix that has such rows must be added to `y` in place. The blend is
  /// plain.
  void multiply(Gate* gate, const Scalar* v, const Blend& blend, bool transposed = false) const;

 private:
  KeptValues values() const { return {narrow_.data(), wide_.data()}; }

  DevicePtr device_;
  std::shared_ptr<DevicePattern> pattern_;
  std::optional<NodePattern> nodes_;
  Array<float> narrow_;
  Array<Scalar> wide_;
  // The transpose of single rows has values of its own. That of nodes reads the blocks where they are.
  std::optional<RearrangedPattern> transposed_pattern_;
  std::unique_ptr<CycleMatrix> transposed_;
  bool is_transpose_current_ = false;
};

}  // namespace cudamanaged
