#pragma once

#include <csignal>
#include <cstddef>
#include <functional>

namespace cudamanaged {

/// While it lives, a page fault in a range of addresses goes to a function of ours.
///
/// While any exists, the plugin handles SIGSEGV, and passes all other faults on to the program's handler.
class FaultTrap {
 public:
  /// Runs in the signal handler, on the thread that touched and on its ordinary stack, one thread at a time. `machine`
  /// is the handler's context. The touch is then tried again. An exception ends the process.
  using OnFault = std::function<void(std::byte* address, void* machine)>;

  FaultTrap(const std::byte* start, std::size_t bytes, OnFault on_fault);
  ~FaultTrap();
  FaultTrap(const FaultTrap&) = delete;
  FaultTrap& operator=(const FaultTrap&) = delete;

  static std::size_t count();
  /// Gets back in front of a handler that was installed without set_action().
  static void reclaim();
  /// Stands in for sigaction(). The program sees its own handler of SIGSEGV, and ours stays in front of it.
  static int set_action(int signal, const struct sigaction* action, struct sigaction* old) noexcept;
  /// Prints the message and the calls that led to the touch, and aborts.
  [[noreturn]] static void stop(const char* message);
  /// Whether the touch being handled came from CUDA's driver, which cannot be called again from inside itself.
  static bool touched_by_cuda();

 private:
  struct Handler;

  const std::byte* start_;
  std::size_t bytes_;
  OnFault on_fault_;
};

}  // namespace cudamanaged
