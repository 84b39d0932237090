#include "memory/arena.hpp"

#include <algorithm>

namespace cudamanaged {

std::byte* Arena::take(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  bytes = (bytes + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  if (chunks_.empty() || bytes > chunks_.back().bytes - used_) {
    chunks_.reserve(chunks_.size() + 1);
    chunks_.push_back(pool_.take(MemoryKind::device, std::max(bytes, least_chunk_bytes_), Pool::Source::any_larger));
    used_ = 0;
  }
  used_ += bytes;
  return chunks_.back().start + used_ - bytes;
}

void Arena::rewind(std::size_t chunks, std::size_t used) noexcept {
  for (; chunks_.size() > chunks; chunks_.pop_back()) pool_.give_back(chunks_.back());
  used_ = used;
}

}  // namespace cudamanaged
