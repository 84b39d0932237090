#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "exec/context.hpp"

namespace cudamanaged {

struct Storage;

/// An operation normally ends with a wait if other code could touch its arrays unasked, and copies back what it wrote
/// to a kept array. While only code that asks can run, both are put off until the end of the scope.
class PutOffWaits {
 public:
  /// False suspends an outer scope, and settles what it owes.
  explicit PutOffWaits(bool puts_off);
  ~PutOffWaits();
  PutOffWaits(const PutOffWaits&) = delete;
  PutOffWaits& operator=(const PutOffWaits&) = delete;

  /// Like the destructor, but reports a failure.
  void end() const {
    if (!outer_) settle();
  }

  static bool active() { return active_; }
  static void owe() { is_owed_ = true; }
  /// Gives a kept array a lease until the program can next run.
  static void lease(const std::shared_ptr<Storage>& storage);

  /// Tells whether the program can have run between two uses of something.
  class Watch {
   public:
    bool program_may_have_run() {
      const std::optional<std::uint64_t> now = active_ ? std::optional(settlements_) : std::nullopt;
      return std::exchange(seen_, now) != now || !now;
    }

   private:
    std::optional<std::uint64_t> seen_;
  };

 private:
  static void settle();

  static inline bool active_ = false;
  static inline bool is_owed_ = false;
  static inline std::uint64_t settlements_ = 0;
  bool outer_ = active_;
};

}  // namespace cudamanaged
