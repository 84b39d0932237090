#include "kernels/sweep/block_lu.hpp"

#include <limits>

#include "kernels/sparse/blocks.hpp"
#include "kernels/sweep/block_elimination.hpp"
#include "kernels/sweep/ordering_steps.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

std::size_t values_in(const SquarePattern& pattern, std::int32_t block) {
  const std::size_t count = ValueRows{{pattern.indices().view(), block}}.values();
  require(count <= std::numeric_limits<std::int32_t>::max(), Failure::out_of_memory,
          "The factor's blocks would have over 2^31 values. Use fewer levels of fill, or more ranks");
  return count;
}

}  // namespace

BlockLu::BlockLu(DevicePtr device, SquarePattern pattern, std::int32_t block, Order rows, Order columns)
    : device_(std::move(device)),
      pattern_(std::move(pattern)),
      block_(block),
      rows_(std::move(rows)),
      columns_(std::move(columns)),
      by_level_(Levels(device_, {pattern_.rows(), Half::lower}).order),
      values_(device_, MemoryKind::device, values_in(pattern_, block)),
      plain_(ScaledSweeps::of_blocks(device_, {{pattern_.indices().view(), block}}, nullptr, false, rows_, columns_)) {}

bool BlockLu::factor(Mailbox& mailbox, const Scalar* matrix_values, std::size_t count) {
  Queue& queue = device_->queue;
  const std::size_t size = by_level_.size();
  has_current_transpose_ = false;
  launch_for_each(queue, GatherBlocks{values_.size(), static_cast<std::uint32_t>(block_), false, values_.data(),
                                      matrix_values, count, pattern_.value_index().data()});
  const Arena::Scope room(device_->arena);
  auto* const inverses = room.take<Scalar>(size * block_ * block_);
  eliminate_in_turns(*device_, mailbox, size, [&](const EliminationProgress& progress) {
    return EliminateBlocks{pattern_.rows(), block_, values_.data(), inverses, by_level_.data(), progress};
  });
  return plain_.take_values(mailbox, values_.data(), values_.size());
}

ScaledSweeps& BlockLu::sweeps(Mailbox& mailbox, bool transposed) {
  if (!transposed) return plain_;
  if (!transposed_) {
    const SquarePattern flipped = pattern_.transposed(device_);
    transposed_ = ScaledSweeps::of_blocks(device_, {{flipped.indices().view(), block_}}, flipped.value_index().data(),
                                          true, columns_, rows_);
  }
  has_current_transpose_ = has_current_transpose_ || transposed_->take_values(mailbox, values_.data(), values_.size());
  require(has_current_transpose_, Failure::zero_pivot, "A diagonal block of the transposed factor is singular");
  return *transposed_;
}

}  // namespace cudamanaged
