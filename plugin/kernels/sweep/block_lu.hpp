#pragma once

#include <array>

#include "kernels/sweep/scaled_sweeps.hpp"

namespace cudamanaged {

/// The LU factors of a permuted matrix of square blocks, complete or not, and the solves with them. Pivots are chosen
/// within the diagonal blocks.
class BlockLu {
 public:
  /// The pattern and the orders are those of the blocks, which have at most EliminateBlocks::max_block rows.
  BlockLu(DevicePtr device, SquarePattern pattern, std::int32_t block, Order rows, Order columns);

  /// Returns false if a diagonal block turns out singular.
  bool factor(Mailbox& mailbox, const Scalar* matrix_values, std::size_t count);
  /// What solves with the latest factors, or with their transposes.
  ScaledSweeps& sweeps(Mailbox& mailbox, bool transposed);

  std::size_t entries() const { return values_.size(); }

 private:
  DevicePtr device_;
  SquarePattern pattern_;
  std::int32_t block_;
  Order rows_, columns_, by_level_;
  Array<Scalar> values_;
  ScaledSweeps plain_;
  std::optional<ScaledSweeps> transposed_;
  bool has_current_transpose_ = false;
};

}  // namespace cudamanaged
