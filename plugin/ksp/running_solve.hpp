#pragma once

#include <petscksp.h>

namespace cudamanaged {

/// The base of what a layer keeps for one call of KSPSolve(), so that its hook on PCPreSolve() can find that.
template <class Self>
class RunningSolve {
 public:
  ~RunningSolve() { innermost_ = outer; }
  RunningSolve(const RunningSolve&) = delete;
  RunningSolve& operator=(const RunningSolve&) = delete;

  static Self* innermost() { return static_cast<Self*>(innermost_); }
  /// Null unless the innermost solve is this KSP's.
  static Self* of(KSP solver) { return innermost_ && innermost_->ksp == solver ? innermost() : nullptr; }

  KSP ksp;
  Self* outer;

 private:
  friend Self;
  explicit RunningSolve(KSP solver) : ksp(solver), outer(innermost()) { innermost_ = this; }

  static inline thread_local RunningSolve* innermost_ = nullptr;
};

}  // namespace cudamanaged
