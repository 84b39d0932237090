#include "memory/arena.hpp"

#include <algorithm>

namespace cudamanaged {

void Arena::push(const Chunk& chunk) {
  chunks_.push_back(chunk);
  used_ = 0;
}

std::byte* Arena::take(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  bytes = (bytes + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
  if (chunks_.empty() || bytes > chunks_.back().bytes - used_) {
    chunks_.reserve(chunks_.size() + 1);
    push({pool_.take(MemoryKind::device, std::max(bytes, least_chunk_bytes_), Pool::Source::any_larger), false});
  }
  used_ += bytes;
  return chunks_.back().start + used_ - bytes;
}

void Arena::rewind(std::size_t chunks, std::size_t used) noexcept {
  for (; chunks_.size() > chunks; chunks_.pop_back()) {
    if (!chunks_.back().is_borrowed) pool_.give_back(chunks_.back());
  }
  used_ = used;
}

}  // namespace cudamanaged
