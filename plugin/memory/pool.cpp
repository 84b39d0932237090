#include "memory/pool.hpp"

#include <algorithm>
#include <limits>

#include "runtime/error.hpp"

namespace cudamanaged {

std::size_t checked_bytes(std::size_t count, std::size_t size) {
  constexpr auto limit = static_cast<std::size_t>(std::numeric_limits<std::ptrdiff_t>::max());
  require(count <= limit / size, Failure::out_of_range, "An array of ", count, " entries of ", size,
          " bytes overflows the address space");
  return count * size;
}

Pool::Chunk Pool::take(MemoryKind kind, std::size_t bytes, Source source) {
  if (host_reaches_all_ && kind == MemoryKind::device) kind = MemoryKind::pinned;
  if (bytes == 0) return {nullptr, 0, kind};
  if (slab_bytes_ == 0 || kind != MemoryKind::device || source == Source::fresh) return take_whole(kind, bytes, source);
  bytes = (bytes + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  if (std::byte* const start = slabs_.take(bytes)) return {start, bytes, kind};
  const Chunk slab = take_whole(kind, std::max(bytes, slab_bytes_), Source::any);
  slabs_.add({slab.start, slab.bytes});
  return {slabs_.take(bytes), bytes, kind};
}

Pool::Chunk Pool::take_whole(MemoryKind kind, std::size_t bytes, Source source) {
  constexpr std::size_t page = 4096;
  std::size_t unit = kind == MemoryKind::managed && bytes > page / 2 ? page : allocation_alignment;
  // Large device arrays come in 16 to 32 sizes an octave, so that a system that has grown a little fits the old ones.
  while (kind == MemoryKind::device && bytes > 64 * page && bytes > 32 * unit) unit *= 2;
  Chunk chunk{nullptr, (bytes + unit - 1) / unit * unit, kind};

  constexpr std::size_t most_excess = 8;
  const auto cached = by_size_.lower_bound({kind, chunk.bytes});
  const bool fits = cached != by_size_.end() && cached->first.first == kind &&
                    cached->first.second / (source == Source::any_larger ? most_excess : 1) <= chunk.bytes;
  if (fits && source != Source::fresh) {
    // The latest of a size goes first, so that a step's temporary arrays find their pages where they left them.
    const auto latest = std::prev(by_size_.upper_bound(cached->first));
    chunk = *latest->second;
    by_age_.erase(latest->second);
    by_size_.erase(latest);
    cached_bytes_ -= chunk.bytes;
  } else {
    void* start = runtime_.allocate(kind, chunk.bytes);
    if (!start && cached_bytes_ > 0) {
      shrink_to(0);
      start = runtime_.allocate(kind, chunk.bytes);
    }
    require(start, Failure::out_of_memory, "Could not allocate ", bytes, " bytes of ", name_of(kind), " memory, with ",
            counters_.bytes_in_use, " in use. Use more ranks and GPUs, or a smaller problem");
    chunk.start = static_cast<std::byte*>(start);
    ++counters_.allocations;
  }
  counters_.bytes_in_use += chunk.bytes;
  counters_.most_bytes_in_use = std::max(counters_.most_bytes_in_use, counters_.bytes_in_use);
  counters_.peak_bytes = std::max<Counters::Count>(counters_.peak_bytes, counters_.bytes_in_use + cached_bytes_);
  return chunk;
}

void Pool::give_back(const Chunk& chunk) noexcept {
  if (!chunk.start) return;
  slabs_.give_back({chunk.start, chunk.bytes}) ? cache_unused_slabs() : cache(chunk);
}

void Pool::cache_unused_slabs() noexcept {
  if (slab_bytes_ > 0) return;
  for (const Slabs::Range& slab : slabs_.remove_unused()) cache({slab.start, slab.bytes, MemoryKind::device});
}

void Pool::cache(const Chunk& chunk) noexcept {
  counters_.bytes_in_use -= chunk.bytes;
  cached_bytes_ += chunk.bytes;
  // A chunk too large to keep goes first, and spares the others.
  const std::size_t limit = is_frugal_ ? std::min<std::size_t>(cache_limit_, counters_.bytes_in_use / 8) : cache_limit_;
  const auto place = by_age_.insert(chunk.bytes > limit ? by_age_.begin() : by_age_.end(), chunk);
  by_size_.emplace(SizeClass{chunk.kind, chunk.bytes}, place);
  shrink_to(limit);
}

void Pool::shrink_to(std::size_t bytes) noexcept {
  if (cached_bytes_ <= bytes) return;
  queue_.wait_if_alive();
  while (cached_bytes_ > bytes) {
    const Chunk oldest = by_age_.front();
    auto entry = by_size_.lower_bound({oldest.kind, oldest.bytes});
    while (entry->second != by_age_.begin()) ++entry;
    by_size_.erase(entry);
    by_age_.pop_front();
    cached_bytes_ -= oldest.bytes;
    runtime_.release(oldest.kind, oldest.start);
    ++counters_.frees;
  }
}

}  // namespace cudamanaged
