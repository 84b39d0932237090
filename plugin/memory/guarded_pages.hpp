#pragma once

#include <cstddef>
#include <functional>

#include "memory/fault_trap.hpp"

namespace cudamanaged {

/// Host memory whose owner is told, by a page fault, of any touch that it has not allowed.
///
/// A system call on closed pages raises no fault: it fails with EFAULT. So pages that the program has a pointer to
/// must stay open.
class GuardedPages {
 public:
  enum class Allowed { nothing, reading, all };
  /// Runs in the signal handler, on the thread that touched. Must allow more than before, or FaultTrap::stop().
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

 private:
  std::size_t bytes_;
  OnTouch on_touch_;
  std::byte* start_;
  Allowed allowed_ = Allowed::all;
  FaultTrap trap_;
};

}  // namespace cudamanaged
