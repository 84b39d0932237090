#pragma once

#include <vector>

#include "exec/vec_state.hpp"

namespace cudamanaged {

/// One KSPSolve(), during which arrays across the bus or on the program's heap have copies on the device, and so cross
/// once each way.
class SolveScope {
 public:
  SolveScope();
  ~SolveScope();
  SolveScope(const SolveScope&) = delete;
  SolveScope& operator=(const SolveScope&) = delete;

  static bool active() { return outermost_ != nullptr; }
  /// Until end(), if the Vec is ours and that is both useful and safe.
  void shadow(Vec vec);
  /// Until end(), lets a Vec of ours whose array the program can reach stay on the device while the program cannot run.
  /// One that nobody may write stays there throughout.
  void bring_to_device(Vec vec, bool is_constant);
  /// A matrix's values, until the outermost solve ends. Nothing happens outside a solve.
  static void shadow_values(const std::shared_ptr<Buffer>& values);
  /// Writes back what has changed.
  void end();

 private:
  static inline thread_local SolveScope* outermost_ = nullptr;
  bool is_over() const { return vectors_.empty() && values_.empty(); }

  /// Each with the call that undoes what was done to it.
  std::vector<std::pair<std::shared_ptr<Storage>, void (Buffer::*)(const char*)>> vectors_;
  std::vector<std::shared_ptr<Buffer>> values_;
};

}  // namespace cudamanaged
