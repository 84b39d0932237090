#pragma once

#include "kernels/amg/block_multiplication.hpp"
#include "kernels/amg/coarsening.hpp"
#include "kernels/amg/cycle_matrix.hpp"

namespace cudamanaged {

/// Nothing unless the rows are made of full blocks, of a size that the kernels take.
std::optional<NodePattern> nodes_of(const DevicePtr& device, const DeviceRows& rows, BlockShape shape);
/// The pattern of the single rows.
DeviceCsr expand(const DevicePtr& device, const BlockRows& blocks);

/// The patterns of one level's products, by nodes.
class BlockProducts {
 public:
  /// `shape` is that of the interpolation's blocks.
  BlockProducts(const DevicePtr& device, NodePattern matrix, const DeviceRows& tentative, BlockShape shape);

  const NodePattern& interpolation() const { return interpolation_; }
  const NodePattern& coarse_matrix() const { return coarse_; }

  /// Returns the values of the coarse matrix, and sets those of the interpolation. With `turns_signs`, the restriction
  /// turns the sign of each row whose scale is negative.
  Array<Scalar> multiply_down(const Scalar* matrix, const Scalar* tentative, const Real* scales, Real omega,
                              bool turns_signs, Scalar* interpolation) const;

 private:
  DevicePtr device_;
  NodePattern matrix_, tentative_, interpolation_, matrix_times_interpolation_, coarse_;
  /// A P can be as large as A, so it is made and used a few rows at a time.
  std::vector<NodeRange> batches_;
};

}  // namespace cudamanaged
