#pragma once

#include "exec/context.hpp"

namespace cudamanaged {

/// An operation normally ends with a wait if other code could touch its arrays unasked. While only code that asks can
/// run, those waits are put off, and one at the end of the scope stands for them all.
class PutOffWaits {
 public:
  /// False suspends an outer scope, and makes the wait that it owes.
  explicit PutOffWaits(bool puts_off) {
    if (!puts_off) settle();
    active_ = puts_off;
  }
  ~PutOffWaits() {
    active_ = outer_;
    if (!active_ && std::exchange(is_owed_, false)) context().device->queue.wait_if_alive();
  }
  PutOffWaits(const PutOffWaits&) = delete;
  PutOffWaits& operator=(const PutOffWaits&) = delete;

  /// Like the destructor, but reports a failure.
  void end() const {
    if (!outer_) settle();
  }

  static bool active() { return active_; }
  static void owe() { is_owed_ = true; }

 private:
  static void settle() {
    if (!is_owed_) return;
    Queue& queue = context().device->queue;
    if (queue.latest() != Queue::Latest::finished) queue.wait();
    is_owed_ = false;
  }

  static inline bool active_ = false;
  static inline bool is_owed_ = false;
  bool outer_ = active_;
};

}  // namespace cudamanaged
