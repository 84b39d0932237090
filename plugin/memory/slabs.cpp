#include "memory/slabs.hpp"

namespace cudamanaged {

void Slabs::note_free(Range range) {
  free_by_start_.emplace(range.start, range.bytes);
  free_by_size_.emplace(range.bytes, range.start);
}

std::size_t Slabs::remove_free(std::byte* start) {
  const auto found = free_by_start_.extract(start);
  if (!found) return 0;
  auto same_size = free_by_size_.lower_bound(found.mapped());
  while (same_size->second != start) ++same_size;
  free_by_size_.erase(same_size);
  return found.mapped();
}

void Slabs::add(Range slab) {
  slabs_.emplace(slab.start, slab.bytes);
  note_free(slab);
}

std::byte* Slabs::take(std::size_t bytes) {
  const auto fitting = free_by_size_.lower_bound(bytes);
  if (fitting == free_by_size_.end()) return nullptr;
  std::byte* const start = fitting->second;
  if (const std::size_t left = remove_free(start) - bytes; left > 0) note_free({start + bytes, left});
  return start;
}

bool Slabs::give_back(Range range) {
  const auto later_slab = slabs_.upper_bound(range.start);
  if (later_slab == slabs_.begin()) return false;
  const auto [slab_start, slab_bytes] = *std::prev(later_slab);
  if (!std::less()(range.start, slab_start + slab_bytes)) return false;
  if (range.start + range.bytes < slab_start + slab_bytes) range.bytes += remove_free(range.start + range.bytes);
  const auto later = free_by_start_.lower_bound(range.start);
  if (range.start > slab_start && later != free_by_start_.begin()) {
    const auto [start, bytes] = *std::prev(later);
    if (start + bytes == range.start) range = {start, remove_free(start) + range.bytes};
  }
  note_free(range);
  return true;
}

std::vector<Slabs::Range> Slabs::remove_unused() {
  std::vector<Range> unused;
  for (const auto& [start, bytes] : slabs_) {
    const auto free = free_by_start_.find(start);
    if (free != free_by_start_.end() && free->second == bytes) unused.push_back({start, remove_free(start)});
  }
  for (const Range& slab : unused) slabs_.erase(slab.start);
  return unused;
}

}  // namespace cudamanaged
