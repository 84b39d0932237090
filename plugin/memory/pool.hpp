#pragma once

#include <list>
#include <map>
#include <optional>
#include <utility>

#include "memory/queue.hpp"
#include "memory/slabs.hpp"

namespace cudamanaged {

/// Keeps freed allocations for requests of the same size, which is how PETSc's work vectors come and go.
///
/// Each chunk is an allocation of its own, so unrelated arrays never migrate together. A chunk that comes from
/// the cache may still have work pending: kernels can use it at once, the host must wait for the queue first.
class Pool {
 public:
  struct Chunk {
    std::byte* start = nullptr;
    std::size_t bytes = 0;
    MemoryKind kind = MemoryKind::device;
    std::optional<Side> pages =
        std::nullopt;  ///< Where a managed chunk was last prefetched to, if all of it is still there.
  };

  /// `any_larger` also takes a cached chunk that is up to several times too large.
  enum class Source { any, any_larger, fresh };

  /// While it lives, the cache keeps at most an eighth of what is in use. For work whose sizes do not come again.
  class Frugal {
   public:
    explicit Frugal(Pool& pool) : pool_(pool), outer_(std::exchange(pool.is_frugal_, true)) {}
    ~Frugal() { pool_.is_frugal_ = outer_; }
    Frugal(const Frugal&) = delete;
    Frugal& operator=(const Frugal&) = delete;

   private:
    Pool& pool_;
    bool outer_;
  };

  /// While it lives, device memory is carved out of slabs of at least this size. For work that takes hundreds of arrays
  /// of all sizes, most of them briefly: it then makes few allocations, and later arrays fill the gaps of earlier ones.
  class Carving {
   public:
    Carving(Pool& pool, std::size_t slab_bytes) : pool_(pool), outer_(std::exchange(pool.slab_bytes_, slab_bytes)) {}
    ~Carving() {
      pool_.slab_bytes_ = outer_;
      pool_.cache_unused_slabs();
    }
    Carving(const Carving&) = delete;
    Carving& operator=(const Carving&) = delete;

   private:
    Pool& pool_;
    std::size_t outer_;
  };

  /// With `host_reaches_all`, a request for device memory gets pinned memory.
  Pool(Runtime& runtime, Queue& queue, Counters& counters, std::size_t cache_limit, bool host_reaches_all)
      : runtime_(runtime),
        queue_(queue),
        counters_(counters),
        cache_limit_(cache_limit),
        host_reaches_all_(host_reaches_all) {}
  ~Pool() { shrink_to(0); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// A request for nothing gives an empty chunk.
  Chunk take(MemoryKind kind, std::size_t bytes, Source source = Source::any);
  void give_back(const Chunk& chunk) noexcept;
  std::size_t cached_bytes() const { return cached_bytes_; }

 private:
  using SizeClass = std::pair<MemoryKind, std::size_t>;

  Chunk take_whole(MemoryKind kind, std::size_t bytes, Source source);
  void cache(const Chunk& chunk) noexcept;
  void cache_unused_slabs() noexcept;
  void shrink_to(std::size_t bytes) noexcept;

  Runtime& runtime_;
  Queue& queue_;
  Counters& counters_;
  std::size_t cache_limit_;
  bool host_reaches_all_;
  bool is_frugal_ = false;
  std::size_t slab_bytes_ = 0;  ///< Zero unless carving.
  Slabs slabs_;
  std::size_t cached_bytes_ = 0;
  std::list<Chunk> by_age_;
  std::multimap<SizeClass, std::list<Chunk>::iterator> by_size_;
};

/// count * size, or an error if no machine could hold it.
std::size_t checked_bytes(std::size_t count, std::size_t size);

}  // namespace cudamanaged
