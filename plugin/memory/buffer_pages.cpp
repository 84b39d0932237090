// The moves of a managed Buffer's pages.
//
// A move takes the pages away from the side that had them, so an array that one side fills and the other only reads
// would cross twice in a step. Pages that go to a reader are therefore duplicated, and the next writer drops the other
// side's. Then they cross as often as those of an array with two copies.
#include "memory/buffer.hpp"

namespace cudamanaged {

bool Buffer::move_pages(const Visit& visit) {
  const bool only_reads = visit.access == Access::read;
  if (residence_.is_on_both() ? only_reads : residence_.all_on() == visit.side || across_bus()) return false;
  if (visit.sparse) {
    const std::size_t moved = residence_.move_part(visit.side, visit.bytes);
    if (device_->platform.discrete) device_->counters.paged.add(visit.side, moved, visit.reason);
    return false;
  }
  if (residence_.is_on_both()) {
    collapse_pages(visit.side);
    return false;
  }
  advise(visit);
  const std::size_t moved = residence_.move_all(visit.side);
  if (!device_->queue.prefetch(address(visit.side), bytes_, visit.side, visit.reason)) {
    collapse_pages(visit.side);
    if (device_->platform.discrete) device_->counters.paged.add(visit.side, moved, visit.reason);
    return false;
  }
  if (duplicates_pages_) residence_.copy_all(visit.side);
  return true;
}

void Buffer::advise(const Visit& visit) {
  if (visit.access != Access::read) return collapse_pages(visit.side);
  // Advice covers whole pages, and another's array may share them with its neighbours.
  const bool is_own = copy_on(Side::host).chunk.start != nullptr;
  const bool pays = device_->platform.discrete && device_->platform.can_prefetch() && bytes_ >= least_bytes_for_hints;
  if (!duplicates_pages_ && is_own && pays && !has_device_pointer_)
    duplicates_pages_ = device_->runtime->duplicate_pages(address(Side::host), bytes_);
}

void Buffer::collapse_pages(Side side) noexcept {
  if (!std::exchange(duplicates_pages_, false)) return;
  device_->runtime->collapse_pages(address(Side::host), bytes_, side);
  if (residence_.is_on_both()) residence_.move_all(side);
}

}  // namespace cudamanaged
