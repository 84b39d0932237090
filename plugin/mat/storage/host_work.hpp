#pragma once

#include "exec/context.hpp"
#include "mat/storage/identity.hpp"

namespace cudamanaged {

/// How much of a matrix's values a call on the host touches.
enum class Touch {
  all,
  few,
  fills,      ///< Sets a few, as one of a run of such calls.
  overwrites  ///< Sets all, and reads none.
};

/// While it lives, PETSc works on a matrix on the host. Counts that, and makes the values safe to touch.
class HostWork {
 public:
  HostWork(Mat mat, const char* name, Touch touch = Touch::all);
  ~HostWork() { innermost_ = outer_; }
  HostWork(const HostWork&) = delete;
  HostWork& operator=(const HostWork&) = delete;

  static const HostWork* innermost() { return innermost_; }
  /// After a call with Touch::fills, lets the calls that follow it go straight to PETSc.
  void begin_fill(Mat mat) const;
  /// What MatSeqAIJGetArray() and its kin call.
  static void before_array_access(Mat part, bool writes);
  /// Has an AIJ matrix's accessors call that, or stop doing so. BAIJ's are composed functions, and always do.
  static void watch_accessors(Mat part, bool watches);

 private:
  static inline const HostWork* innermost_ = nullptr;
  std::unique_lock<std::recursive_mutex> lock_ = lock_host_access();
  const HostWork* outer_ = innermost_;
  const char* name_;
  bool sparse_;
};

}  // namespace cudamanaged
