#pragma once

#include "kernels/amg/block_steps.hpp"
#include "kernels/amg/coarsening.hpp"

namespace cudamanaged {

/// The patterns of one level's products, by nodes.
class BlockProducts {
 public:
  /// Nothing unless the matrix is made of full blocks, of a size that the kernels take.
  static std::optional<BlockProducts> of(const DevicePtr& device, const DeviceRows& matrix,
                                         const Coarsening& coarsening, BlockShape shape);

  // The patterns of the single rows.
  DeviceCsr interpolation() const;
  RearrangedPattern restriction() const;
  DeviceCsr coarse_matrix() const;

  /// Returns the values of the coarse matrix, and sets those of the interpolation. With `turns_signs`, the restriction
  /// turns the sign of each row whose scale is negative.
  Array<Scalar> multiply_down(const Scalar* matrix, const Scalar* tentative, const Real* scales, Real omega,
                              bool turns_signs, Array<Scalar>& interpolation) const;

 private:
  BlockProducts(const DevicePtr& device, BlockShape shape, DeviceCsr matrix, DeviceCsr tentative);

  BlockRows as_tall(const DeviceCsr& nodes) const { return {shape_, nodes.view()}; }
  BlockRows restriction_rows() const { return {{shape_.width, shape_.height}, restriction_.pattern.view()}; }
  BlockRows coarse_rows() const { return {{shape_.width, shape_.width}, coarse_.view()}; }

  DevicePtr device_;
  BlockShape shape_;  ///< Of the interpolation's blocks.
  DeviceCsr matrix_, tentative_, interpolation_;
  RearrangedPattern restriction_;
  DeviceCsr matrix_times_interpolation_, coarse_;
};

}  // namespace cudamanaged
