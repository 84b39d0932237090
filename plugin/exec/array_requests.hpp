// Who asks for an array. The program may use a pointer for as long as the array lasts, and PETSc only until the
// restore.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "intrusions/linker_tables.hpp"
#include "petsc/errors.hpp"

namespace cudamanaged {

/// While it lives, this thread gets arrays for PETSc or the plugin alone. Any other request counts as the program's, so
/// a caller that no redirection reaches is safe.
class OwnRequest {
 public:
  OwnRequest() : active_(flag()), outer_(std::exchange(active_, true)) {}
  ~OwnRequest() { active_ = outer_; }
  OwnRequest(const OwnRequest&) = delete;
  OwnRequest& operator=(const OwnRequest&) = delete;

  static bool active() { return flag(); }

 private:
  static bool& flag() {
    static thread_local bool is_active = false;
    return is_active;
  }

  bool& active_;
  bool outer_;
};

/// Spares a look-up. Each MatSetValues() calls an accessor, and that of a parallel matrix from two places.
class RecentCallers {
 public:
  bool has(const void* caller) const {
    return std::any_of(callers_.begin(), callers_.end(),
                       [=](const auto& each) { return each.load(std::memory_order_relaxed) == caller; });
  }
  void add(const void* caller) { callers_[next_++ % callers_.size()].store(caller, std::memory_order_relaxed); }

 private:
  std::array<std::atomic<const void*>, 4> callers_{};
  std::atomic<unsigned> next_ = 0;
};

/// Stands in for one of PETSc's accessors, and marks PETSc's own calls of it. `Before` sees the program's. `NeedsMark`
/// may tell the calls whose mark no code would look at.
template <auto Accessor, auto Before = nullptr, auto NeedsMark = nullptr, class Type = decltype(Accessor)>
class WatchedAccessor;

template <auto Accessor, auto Before, auto NeedsMark, class... Args>
class WatchedAccessor<Accessor, Before, NeedsMark, PetscErrorCode (*)(Args...)> {
 public:
  static PetscErrorCode run(Args... args) {
    const void* const caller = __builtin_return_address(0);
    if (!own_callers_.has(caller)) return run_for_new_caller(caller, args...);
    if constexpr (!std::is_null_pointer_v<decltype(NeedsMark)>) {
      if (!NeedsMark(args...)) return onward<Accessor>(args...);
    }
    return run_marked(args...);
  }

 private:
  // These are out of line, so that run() saves no registers.
  [[gnu::noinline]] static PetscErrorCode run_marked(Args... args) {
    const OwnRequest own;
    return onward<Accessor>(args...);
  }

  [[gnu::noinline]] static PetscErrorCode run_for_new_caller(const void* caller, Args... args) {
    if (hands_array_to_program(caller)) return run_for_program(args...);
    own_callers_.add(caller);
    return run_marked(args...);
  }

  static PetscErrorCode run_for_program(Args... args) {
    if constexpr (!std::is_null_pointer_v<decltype(Before)>) {
      const PetscErrorCode code = OwnRequest::active() ? PETSC_SUCCESS : guard(nullptr, [&] { Before(args...); });
      if (code != PETSC_SUCCESS) return code;
    }
    return onward<Accessor>(args...);
  }

  static inline RecentCallers own_callers_;
};

#define CUDAMANAGED_WATCHED_ACCESSOR(accessor, ...) \
  CUDAMANAGED_REDIRECTION(accessor, (WatchedAccessor<accessor, __VA_ARGS__>::run))

}  // namespace cudamanaged
