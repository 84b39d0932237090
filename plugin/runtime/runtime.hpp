// The seam between the plugin's policy and whatever runs its kernels: CUDA, the host, or a test's simulator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

struct CUstream_st;

namespace cudamanaged {

/// A cudaStream_t. All our work goes to the legacy default stream, so it follows what users queue there.
using Stream = CUstream_st*;
inline constexpr CUstream_st* default_stream = nullptr;

inline constexpr std::size_t allocation_alignment = 256;

enum class MemoryKind { managed, pinned, device };
enum class Side { host, device };

inline Side other(Side side) { return side == Side::host ? Side::device : Side::host; }

inline const char* name_of(MemoryKind kind) {
  return kind == MemoryKind::managed ? "managed" : kind == MemoryKind::pinned ? "pinned" : "device";
}

struct Platform {
  enum class Class { host, limited, managed, hmm, ats };

  std::string name;
  Class platform_class = Class::host;
  bool is_gpu = false;            ///< Pointers and streams mean something to other CUDA code.
  bool managed_memory = false;    ///< Managed memory can be allocated.
  bool discrete = false;          ///< Kernels reach the host's memory across a bus.
  bool launches_early = false;    ///< The toolkit and the driver let a kernel start before the previous one ends.
  bool has_fast_doubles = false;  ///< Double precision is about as fast as single, as on no GeForce card.
  int device = 0;
  int multiprocessors = 1;
  std::size_t shared_bytes = std::size_t{48} << 10;  ///< The most shared memory that a block can ask for.
  std::size_t memory_bytes = 0;

  /// Class L: the host may touch no managed memory while any kernel is pending.
  bool limited() const { return platform_class == Class::limited; }
  bool can_prefetch() const { return platform_class != Class::host && !limited(); }
};

inline const char* name_of(Platform::Class platform_class) {
  switch (platform_class) {
    case Platform::Class::host: return "host backend";
    case Platform::Class::limited: return "class L (limited managed memory)";
    case Platform::Class::managed: return "class M (concurrent managed memory)";
    case Platform::Class::hmm: return "class H (HMM)";
    case Platform::Class::ats: return "class A (ATS)";
  }
  return "";
}

struct PointerInfo {
  enum class Kind { heap, managed, pinned, device };

  Kind kind = Kind::heap;
  int device = 0;
};

/// How what a kernel writes compares with what its serial twin writes.
enum class Contents { exact, reals, signal, scratch };

/// Memory that a kernel touches.
struct Operand {
  const void* start;
  std::size_t bytes;
  bool written;
  Contents contents = Contents::reals;
};

/// Where a kernel is to be launched.
struct Gpu {
  int device;
  int multiprocessors;
  bool launches_early;
  bool has_fast_doubles;
  Stream stream;
};

/// One launch, in the form that each runtime needs.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// Returns a cudaError_t.
  virtual int run_on_gpu(const Gpu& gpu) const = 0;
  /// The same work as a loop, holding its own copy of the arguments.
  virtual std::function<void()> serial_twin() const = 0;
  virtual std::vector<Operand> operands() const = 0;
  /// Whether the kernel sends the host a signal once it has done its reading.
  virtual bool signals() const { return false; }
};

/// Launches kept for replay: a CUDA graph.
class Recording {
 public:
  virtual ~Recording() = default;
};

/// A word of pinned memory that a kernel writes last: a tag in the low half, data in the high half.
using SignalWord = std::uint64_t;

/// Calls throw Error unless marked otherwise. Sizes are never zero.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual const Platform& platform() const = 0;
  /// Returns null when memory has run out. The contents are undefined.
  virtual void* allocate(MemoryKind kind, std::size_t bytes) = 0;
  /// No work on the block may be pending.
  virtual void release(MemoryKind kind, void* block) noexcept = 0;
  virtual PointerInfo classify(const void* pointer) = 0;

  virtual void launch(const Kernel& kernel) = 0;
  /// On a stream of the user's, which they may be capturing.
  virtual void launch_on(Stream stream, const Kernel& kernel) = 0;
  /// Launches the kernel, waits for it, and returns the time that it took.
  virtual double seconds_for(const Kernel& kernel) = 0;
  /// Keeps, and does not run, the kernels that `launches` launches. It may make no other call.
  virtual std::unique_ptr<Recording> record(const std::function<void()>& launches) = 0;
  /// `indirect` is what the kernels reach through pointers that they find in device memory.
  virtual void replay(const Recording& recording, const std::vector<Operand>& indirect) = 0;
  /// To or from device memory, after the stream's earlier work. Returns when it is done.
  virtual void copy_on(Stream stream, void* to, const void* from, std::size_t bytes) = 0;
  void copy(void* to, const void* from, std::size_t bytes) { copy_on(default_stream, to, from, bytes); }
  /// A hint, for managed memory where Platform::can_prefetch. Returns false if it was refused.
  virtual bool prefetch(const void* start, std::size_t bytes, Side to) = 0;
  /// The same kind of hint. From now on, a read or a prefetch of the allocation leaves its pages on both sides.
  virtual bool duplicate_pages(const void* start, std::size_t bytes) = 0;
  /// Ends duplicate_pages(). A page that is on both sides stays on `side` alone, with no transfer.
  virtual void collapse_pages(const void* start, std::size_t bytes, Side side) noexcept = 0;
  /// A hint that makes copies to and from whole pages of ordinary memory faster. Returns false if it was refused.
  virtual bool pin(void* start, std::size_t bytes) = 0;
  virtual void unpin(void* start) noexcept = 0;

  virtual void wait_for_stream() = 0;
  virtual void wait_for_device() = 0;
  /// Marks the work queued so far, so that wait_for_mark() does not wait for what follows.
  virtual void set_mark() = 0;
  virtual void wait_for_mark() = 0;
  /// Spins until the word carries the tag. Kernels up to its writer have then done their reading; this
  /// says nothing of their writes, and does not open managed memory to a class L host.
  virtual void wait_for_signal(const SignalWord* word, std::uint32_t tag) = 0;
  /// Work queued on `later` from now on follows what `earlier` holds. The host does not wait.
  virtual void order(Stream earlier, Stream later) = 0;
};

}  // namespace cudamanaged
