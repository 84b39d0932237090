#pragma once

#include "kernels/dense/diagonal_blocks.hpp"
#include "solver/operator.hpp"

namespace cudamanaged {

/// The inverses of a matrix's diagonal blocks.
class BlockInverses {
 public:
  /// One thread inverts a block, which beyond this size takes longer than the host would.
  static constexpr Index largest_block = 64;

  /// One size stands for them all.
  BlockInverses(const DevicePtr& device, std::vector<Index> sizes, std::size_t rows);

  /// Returns false if a block is singular.
  bool compute(const Engine& engine, const ValueRows& pattern, const Scalar* values);
  /// This must outlive the result.
  OperatorPtr product(const Engine& engine, BuiltIn& built_in, bool transposed) const;

  const DiagonalBlocks& blocks() const { return blocks_; }
  const std::vector<Index>& sizes() const { return sizes_; }

 private:
  void list_blocks(const DevicePtr& device);

  std::vector<Index> sizes_;
  DiagonalBlocks blocks_{};
  Array<DiagonalBlocks::Block> list_;
  Array<std::int32_t> of_row_;
  Array<Scalar> values_;
  std::uint64_t serial_number_ = next_serial_number();
};

}  // namespace cudamanaged
