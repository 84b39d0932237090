#include "memory/queue.hpp"

#include "runtime/error.hpp"

namespace cudamanaged {

void Queue::note_queued(Latest state) {
  busy_ = true;
  ++launch_number_;
  latest_ = state;
}

void Queue::follow_peer() {
  if (peer_ && *peer_ != default_stream) runtime_.order(*peer_, default_stream);
}

void Queue::lead_peer() {
  if (peer_ && *peer_ != default_stream) runtime_.order(default_stream, *peer_);
}

std::unique_ptr<Recording> Queue::record(const std::function<void()>& launches) {
  recording_ = true;
  const std::unique_ptr<bool, void (*)(bool*)> end(&recording_, [](bool* flag) { *flag = false; });
  ++counters_.graphs;
  return runtime_.record(launches);
}

void Queue::replay(const Recording& recording, const std::vector<Operand>& indirect) {
  note_queued(Latest::running);
  follow_peer();
  runtime_.replay(recording, indirect);
  ++counters_.launches;
  lead_peer();
}

void Queue::launch(const Kernel& kernel) {
  if (recording_) return runtime_.launch(kernel);
  note_queued(kernel.signals() ? Latest::will_signal : Latest::running);
  follow_peer();
  launcher_ ? launcher_(kernel) : runtime_.launch(kernel);
  ++counters_.launches;
  lead_peer();
}

void Queue::launch_through(const std::function<void()>& library_call) {
  note_queued(Latest::running);
  library_call();
}

void Queue::launch_on(Stream stream, const Kernel& kernel) {
  busy_ = true;
  runtime_.launch_on(stream, kernel);
  ++counters_.launches;
}

void Queue::hand_to(Stream stream) {
  busy_ = true;
  follow_peer();
  runtime_.order(default_stream, stream);
}

void Queue::take_from(Stream stream) {
  busy_ = true;
  runtime_.order(stream, default_stream);
  lead_peer();
}

void Queue::copy(void* to, const void* from, std::size_t bytes, Side to_side, const char* reason) {
  follow_peer();
  copy_on(default_stream, to, from, bytes, to_side, reason);
}

void Queue::copy_on(Stream stream, void* to, const void* from, std::size_t bytes, Side to_side, const char* reason) {
  if (bytes == 0) return;
  runtime_.copy_on(stream, to, from, bytes);
  (to_side == Side::host ? counters_.copied_to_host : counters_.copied_to_device) += bytes;
  counters_.bytes_moved_by[reason] += bytes;
}

bool Queue::prefetch(const void* start, std::size_t bytes, Side to, const char* reason) {
  const Platform& platform = runtime_.platform();
  // An array that fills most of the GPU would only evict the other operands.
  if (bytes == 0 || !platform.can_prefetch() || bytes > platform.memory_bytes / 2) return false;
  if (!runtime_.prefetch(start, bytes, to)) {
    ++counters_.refused_prefetches;
    return false;
  }
  (to == Side::host ? counters_.prefetched_to_host : counters_.prefetched_to_device) += bytes;
  counters_.bytes_moved_by[reason] += bytes;
  return true;
}

void Queue::wait() {
  if (always_drains_) {
    drain();
    return;
  }
  follow_peer();
  runtime_.wait_for_stream();
  ++counters_.stream_waits;
  latest_ = Latest::finished;
  ++epoch_;
}

void Queue::wait_if_alive() noexcept {
  // One failure does not show that the GPU is dead.
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      wait();
      return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

void Queue::drain(bool is_for_fill) {
  if (is_for_fill && is_drained_for_fill()) return;
  runtime_.wait_for_device();
  ++counters_.device_waits;
  ++epoch_;
  busy_ = false;
  latest_ = Latest::finished;
  filling_ = filling_ || is_for_fill;
}

void Queue::wait_for_mark() {
  runtime_.wait_for_mark();
  ++counters_.signal_waits;
}

void Queue::wait_for_signal(const SignalWord* words, int count, std::uint32_t tag) {
  if (runtime_.platform().limited()) {
    drain();
  } else {
    ++counters_.signal_waits;
  }
  for (int word = 0; word < count; ++word) runtime_.wait_for_signal(words + word, tag);
  if (latest_ == Latest::will_signal) latest_ = Latest::done_reading;
}

}  // namespace cudamanaged
