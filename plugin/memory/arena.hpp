#pragma once

#include <vector>

#include "memory/pool.hpp"

namespace cudamanaged {

/// Device memory for kernels' intermediate results, handed out and taken back as a stack.
///
/// Only the queue touches this memory, in its own order, so a later user never waits for an earlier one. The arena
/// carves up a few large chunks of the pool, and so calls the allocator only to grow.
class Arena {
 public:
  /// Everything taken through a scope lasts until the scope ends. Only the innermost scope may take.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), chunks_(arena.chunks_.size()), used_(arena.used_) {}
    /// Takes from the spare memory first, whose contents are then lost. That is aligned as an allocation is.
    Scope(Arena& arena, Slabs::Range spare) : Scope(arena) {
      if (spare.bytes > 0) arena.push({{spare.start, spare.bytes}, true});
    }
    ~Scope() { arena_.rewind(chunks_, used_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    /// Uninitialised, and null for no entries.
    template <class T>
    T* take(std::size_t count) const {
      return reinterpret_cast<T*>(arena_.take(checked_bytes(count, sizeof(T))));
    }

   private:
    Arena& arena_;
    std::size_t chunks_;
    std::size_t used_;
  };

  Arena(Pool& pool, std::size_t least_chunk_bytes) : pool_(pool), least_chunk_bytes_(least_chunk_bytes) {}

 private:
  struct Chunk : Pool::Chunk {
    bool is_borrowed;
  };

  void push(const Chunk& chunk);
  std::byte* take(std::size_t bytes);
  void rewind(std::size_t chunks, std::size_t used) noexcept;

  Pool& pool_;
  std::size_t least_chunk_bytes_;
  std::vector<Chunk> chunks_;
  std::size_t used_ = 0;  ///< Bytes of the last chunk.
};

}  // namespace cudamanaged
