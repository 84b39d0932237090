// A runtime that makes only the promises CUDA documents, and records each time a program counts on more.
// Each rule has a test with a legal program that passes, and an illegal one that is caught.
//
// - Work runs only when a wait or a dependency forces it. Non-blocking streams need an event.
// - The host may not read what has a pending write, nor write what has a pending read.
// - On wsl2, a launch closes all managed memory until every stream has finished, and nothing can be prefetched.
// - wsl2-host has those rules, but its managed memory never leaves the host. The bytes that kernels and copies use
//   across the bus are counted for each allocation, and a timed kernel is slow on such memory.
// - Each side keeps to its own memory, and each operand to its allocation.
// - A leak, a bad free, or a free with work pending fails. So does a conformance test that gives MPI managed memory.
// - A fatal error arrives late, and stays.
// - Pages that change side are counted. Read-mostly pages are duplicated until one side writes.
//
//   -sim_profile linux|wsl2|wsl2-host|no-managed|no-driver   the platform, which turns the simulator on
//   -sim_schedule lazy|eager|random, -sim_seed               when queued work runs
//   -sim_mebibytes, -sim_gpus                                the card's memory, and the number of cards
//   -sim_fail_call, -sim_fail_rank, -sim_kill_kernel         the runtime call that fails, or the kernel that dies
//   -sim_count_contexts 1                                    prints the number of contexts on each card at the end
//   -sim_cudss_fault inexact|wrong|too_large|old             with -cudamanaged_cudss libcudss_stand_in.so
//   -sim_peer 1                                              stock CUDA has a stream to take turns with
#pragma once

#include <random>
#include <string>
#include <utility>

#include "simulator/streams.hpp"

namespace simulator {

using cudamanaged::Kernel;
using cudamanaged::Operand;
using cudamanaged::Platform;
using cudamanaged::PointerInfo;
using cudamanaged::Stream;

/// On `wsl2_host`, managed memory never leaves the host.
enum class Profile { linux_desktop, wsl2, wsl2_host, no_managed, no_driver };
/// When queued work runs. What the host may touch never depends on it.
enum class Schedule { lazy, eager, random };

struct Settings {
  Profile profile = Profile::linux_desktop;
  Schedule schedule = Schedule::lazy;
  unsigned seed = 1;
  std::size_t memory_bytes = std::size_t{1} << 32;
};

/// Pages of managed memory that changed side.
struct Traffic {
  std::uint64_t host_faults = 0;
  std::uint64_t device_faults = 0;
  std::uint64_t prefetched = 0;
  std::uint64_t device_collapses = 0;  ///< Faults of kernels that wrote a duplicated page. They move nothing.

  std::uint64_t pages() const { return host_faults + device_faults + prefetched; }
};

/// Bytes of the host's memory that kernels and copies have used across the bus.
struct Crossings {
  std::uint64_t to_device = 0;
  std::uint64_t to_host = 0;
};

/// Trouble to be made on purpose. Each countdown strikes when it reaches zero; a negative one never does.
struct Faults {
  long fail_call_in = -1;     ///< An allocation finds no memory, a hint is refused, any other call throws.
  long kill_kernel_in = -1;   ///< A kernel dies when it runs, and every later call fails.
  long skip_wait_in = -1;     ///< A wait returns at once.
  long spoil_kernel_in = -1;  ///< A kernel leaves the first number of its first output a little off.
  bool refuse_hints = false;
};

class Simulator final : public cudamanaged::Runtime {
 public:
  explicit Simulator(const Settings& settings, int gpu = 0);
  /// Leaks, and violations that nobody took, end the process.
  ~Simulator() override;

  const Platform& platform() const override { return platform_; }
  void* allocate(MemoryKind kind, std::size_t bytes) override;
  void release(MemoryKind kind, void* block) noexcept override;
  PointerInfo classify(const void* pointer) override;
  void launch(const Kernel& kernel) override;
  std::unique_ptr<cudamanaged::Recording> record(const std::function<void()>& launches) override;
  void replay(const cudamanaged::Recording& recording, const std::vector<Operand>& indirect) override;
  void launch_on(Stream stream, const Kernel& kernel) override;
  double seconds_for(const Kernel& kernel) override;
  void copy_on(Stream stream, void* to, const void* from, std::size_t bytes) override;
  bool prefetch(const void* start, std::size_t bytes, Side to) override;
  bool duplicate_pages(const void* start, std::size_t bytes) override;
  void collapse_pages(const void* start, std::size_t bytes, Side side) noexcept override;
  bool pin(void* start, std::size_t bytes) override;
  void unpin(void* start) noexcept override;
  void wait_for_stream() override { wait_for(cudamanaged::default_stream); }
  void wait_for_device() override;
  void set_mark() override;
  void wait_for_mark() override;
  void wait_for_signal(const cudamanaged::SignalWord* word, std::uint32_t tag) override;
  void order(Stream earlier, Stream later) override;

  // What other code in the process can do.
  Stream create_stream(bool blocking);
  void launch_on(Stream stream, const std::vector<Operand>& operands, std::function<void()> body);
  void wait_for(Stream stream);
  void move_to_gpu(const void* block, int device) { space_.find(block)->device = device; }

  std::vector<std::string> take_violations() { return std::exchange(violations_, {}); }
  const Traffic& traffic() const { return traffic_; }
  /// Of the allocation that holds the address, by the work that has run so far.
  Crossings crossings(const void* address) { return crossings_[space_.find(address)->start]; }
  /// Of all managed memory.
  const Crossings& managed_crossings() const { return managed_crossings_; }
  bool is_pinned(const void* start) const { return pinned_.count(static_cast<const std::byte*>(start)) > 0; }
  /// Whether the address is in managed memory. Unlike classify(), this counts as no call.
  bool is_managed(const void* address);
  bool idle() const { return streams_.idle(); }
  Faults faults;

 private:
  struct Launches final : cudamanaged::Recording {
    std::vector<std::pair<std::vector<Operand>, std::function<void()>>> kernels;
  };

  void violate(const std::string& what);
  /// Counts a call; true if it is to fail.
  bool call_fails();
  void enter(const char* action);
  void synchronize(const Clock& event);
  /// Null, and a violation, unless a kernel may touch the range.
  Allocation* check_operand(const Operand& operand);
  void note_use(Allocation& allocation, const Operand& operand, Ticket ticket, const Clock& after);
  void run_kernel(const std::vector<Operand>& operands, const std::function<void()>& body);
  bool is_across_bus(const Allocation& allocation) const;
  void count_crossing(const Operand& operand);
  void move_pages(const void* start, std::size_t bytes, Side to, bool writes, std::uint64_t& moved);
  void follow_schedule(std::size_t stream);
  void judge_fault(std::byte* address, bool is_write);
  /// Closes each page to whatever host touch would be illegal, or would move it.
  void guard(const Allocation& allocation) const;
  void guard_managed_memory();
  template <class Done>
  void forget_uses(const Done& done);

  Settings settings_;
  Platform platform_;
  AddressSpace space_;
  Streams streams_;
  Clock mark_;
  Launches* recording_ = nullptr;
  std::minstd_rand random_;
  Traffic traffic_;
  std::map<const void*, Crossings> crossings_;
  Crossings managed_crossings_;
  std::map<const std::byte*, std::size_t> pinned_;
  std::vector<std::string> violations_;
  std::size_t bytes_on_gpu_ = 0;
  bool in_kernel_ = false;
  bool dead_ = false;
};

}  // namespace simulator
