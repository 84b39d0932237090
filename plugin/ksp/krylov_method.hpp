#pragma once

#include <array>

#include "ksp/iteration.hpp"
#include "ksp/method.hpp"
#include "ksp/systems.hpp"

namespace cudamanaged {

/// A fused method that iterates until a test ends it, on one system or on several columns together.
class KrylovMethod : public Method {
 public:
  /// The KSP is set up, and the matrices are ours, on one rank. Returns false, having done nothing, unless the
  /// iterations can be graphs. Leaves the KSP with the outcome of the first column that fails, or else of the last.
  bool solve_columns(KSP ksp, Mat b, Mat x);

 protected:
  /// Runs until every system has a reason.
  virtual void iterate(Iteration& run) = 0;
  /// The most that one system takes.
  virtual std::size_t work_vectors(KSP ksp) const = 0;
  void release() override { workspaces_ = {}; }

  /// Null outside a solve.
  Iteration* running = nullptr;

 private:
  void solve(KSP ksp) final;
  void run_to_end(Iteration& run);
  std::size_t most_columns(KSP ksp, std::size_t rows) const;

  std::array<Workspace, 2> workspaces_;  ///< For one system, and for columns.
};

}  // namespace cudamanaged
