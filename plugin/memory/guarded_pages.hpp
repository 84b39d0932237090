#pragma once

#include <cstddef>
#include <functional>

namespace cudamanaged {

/// Host memory whose owner is told, by a page fault, of any touch that it has not allowed.
///
/// While any exists, the plugin handles SIGSEGV and passes other faults on to the previous handler. A system call on
/// closed pages raises no fault: it fails with EFAULT.
class GuardedPages {
 public:
  enum class Allowed { nothing, reading, all };
  /// Runs in the signal handler, on the thread that touched. Must allow more than before, or stop().
  using OnTouch = std::function<void(GuardedPages&)>;

  /// The pages start open, and take no memory until they are touched.
  GuardedPages(std::size_t bytes, OnTouch on_touch);
  ~GuardedPages();
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;

  /// Whether there is room for more. Linux limits the mappings of a process, and other code needs some.
  static bool available();

  std::byte* start() const { return start_; }
  void allow(Allowed allowed);
  /// Allows reading what `fill` writes to its argument. No thread sees the pages half filled.
  void refill(const std::function<void(std::byte*)>& fill);
  /// Whether the touch being handled came from CUDA's driver, which cannot be called again from inside itself.
  static bool touched_by_cuda();
  /// Prints the message and the calls that led to the touch, and aborts.
  [[noreturn]] static void stop(const char* message);

 private:
  struct Trap;

  std::size_t bytes_;
  OnTouch on_touch_;
  std::byte* start_;
  Allowed allowed_ = Allowed::all;
};

}  // namespace cudamanaged
