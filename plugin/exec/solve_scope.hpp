#pragma once

#include <vector>

#include "exec/vec_state.hpp"

namespace cudamanaged {

/// One KSPSolve(), during which arrays across the bus have shadows on the device, and so cross once each way.
class SolveScope {
 public:
  SolveScope();
  ~SolveScope();
  SolveScope(const SolveScope&) = delete;
  SolveScope& operator=(const SolveScope&) = delete;

  static bool active() { return outermost_ != nullptr; }
  /// Until end(), if the Vec is ours and that is both useful and safe.
  void shadow(Vec vec);
  /// A matrix's values, until the outermost solve ends. Nothing happens outside a solve.
  static void shadow_values(const std::shared_ptr<Buffer>& values);
  /// Writes back what has changed.
  void end();

 private:
  static inline thread_local SolveScope* outermost_ = nullptr;
  std::vector<std::shared_ptr<Storage>> vectors_;
  std::vector<std::shared_ptr<Buffer>> values_;
};

}  // namespace cudamanaged
