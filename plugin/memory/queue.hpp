#pragma once

#include "memory/counters.hpp"
#include "runtime/runtime.hpp"

namespace cudamanaged {

/// The runtime's stream, with every launch, wait and transfer counted.
///
/// Time is divided into epochs by the host's waits: work is pending if it was queued in the current one.
class Queue {
 public:
  using Epoch = std::uint64_t;
  /// What the host knows of the latest launch, and so of all before it.
  enum class Latest { running, will_signal, done_reading, finished };

  /// `peer` is where PETSc keeps its own stream, if it can queue work on our arrays without telling us.
  Queue(Runtime& runtime, Counters& counters, const Stream* peer, bool always_drains = false)
      : runtime_(runtime),
        counters_(counters),
        peer_(peer),
        always_drains_(always_drains || runtime.platform().limited()) {}

  Epoch epoch() const { return epoch_; }
  /// Whether work of ours, or of a stream that we were handed, has been queued since the latest drain().
  bool busy() const { return busy_; }
  /// Grows with each launch on our stream.
  std::uint64_t launch_number() const { return launch_number_; }
  Latest latest() const { return latest_; }
  bool has_peer() const { return peer_ != nullptr; }

  void launch(const Kernel& kernel);
  /// Runs a call of another library that queues kernels on our stream or the peer's.
  void launch_through(const std::function<void()>& library_call);
  /// Hands every later launch() to `launcher`, in place of the runtime.
  void divert_launches(std::function<void(const Kernel&)> launcher) { launcher_ = std::move(launcher); }
  // On a stream of the user's, and in no order with our own.
  void launch_on(Stream stream, const Kernel& kernel);
  void copy_on(Stream stream, void* to, const void* from, std::size_t bytes, Side to_side, const char* reason);

  std::unique_ptr<Recording> record(const std::function<void()>& launches);
  /// Counts as one launch.
  void replay(const Recording& recording, const std::vector<Operand>& indirect);
  void copy(void* to, const void* from, std::size_t bytes, Side to_side, const char* reason);
  /// Returns whether a prefetch was queued.
  bool prefetch(const void* start, std::size_t bytes, Side to, const char* reason);

  // The host waits for one of four things: our stream, the whole device, a mark in the stream, or a kernel's signal.
  /// Waits for our stream. It drains on class L, where managed memory needs that, and if the user has asked for it.
  void wait();
  /// Waits without throwing, for destructors. A dead GPU runs nothing, and says so again at the next call.
  void wait_if_alive() noexcept;
  /// Waits for every stream of the device. Of a run of calls that each set a few entries, the first drains, for the
  /// user's kernels, and the others only if busy(). The run lasts until end_fill().
  void drain(bool is_for_fill = false);
  void end_fill() { filling_ = false; }
  /// Whether a drain for a fill would do nothing.
  bool is_drained_for_fill() const { return filling_ && !busy_; }
  /// Orders a stream of the user's after our work so far, or our later work after theirs. The host does not wait.
  void hand_to(Stream stream);
  void take_from(Stream stream);
  void set_mark() { runtime_.set_mark(); }
  void wait_for_mark();
  /// Drains on class L, where the host cannot go on sooner.
  void wait_for_signal(const SignalWord* words, int count, std::uint32_t tag);

 private:
  void note_queued(Latest state);
  void follow_peer();
  void lead_peer();

  Runtime& runtime_;
  Counters& counters_;
  const Stream* peer_;
  bool always_drains_;
  std::function<void(const Kernel&)> launcher_;
  Epoch epoch_ = 1;
  std::uint64_t launch_number_ = 0;
  Latest latest_ = Latest::finished;
  bool recording_ = false;
  bool busy_ = false;
  bool filling_ = false;
};

}  // namespace cudamanaged
