// Who asks for an array. The program may use a pointer for as long as the array lasts, and PETSc only until the
// restore.
#pragma once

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

/// Stands in for one of PETSc's accessors, and marks PETSc's own calls of it. `Before` sees the program's.
template <auto Accessor, auto Before = nullptr, class Type = decltype(Accessor)>
class WatchedAccessor;

template <auto Accessor, auto Before, class... Args>
class WatchedAccessor<Accessor, Before, PetscErrorCode (*)(Args...)> {
 public:
  static PetscErrorCode run(Args... args) {
    const void* const caller = __builtin_return_address(0);
    if (caller != latest_own_.load(std::memory_order_relaxed)) {
      if (hands_array_to_program(caller)) return run_for_program(args...);
      latest_own_.store(caller, std::memory_order_relaxed);
    }
    const OwnRequest own;
    return onward<Accessor>(args...);
  }

 private:
  static PetscErrorCode run_for_program(Args... args) {
    if constexpr (!std::is_null_pointer_v<decltype(Before)>) {
      const PetscErrorCode code = OwnRequest::active() ? PETSC_SUCCESS : guard(nullptr, [&] { Before(args...); });
      if (code != PETSC_SUCCESS) return code;
    }
    return onward<Accessor>(args...);
  }

  static inline std::atomic<const void*> latest_own_ = nullptr;  ///< Each MatSetValues() comes here.
};

#define CUDAMANAGED_WATCHED_ACCESSOR(accessor, before) \
  CUDAMANAGED_REDIRECTION(accessor, (WatchedAccessor<accessor, before>::run))

}  // namespace cudamanaged
