#pragma once

#include "conformance/support/matrices.hpp"

namespace conformance {

struct Outcome {
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  PetscInt iterations = 0;
  Values history;
  Values solution;
};

/// A solver with its options, its right-hand side and its solution.
class Solver {
 public:
  Solver(Mat mat, const std::string& options, DM grid = nullptr);
  void solve(bool transposed = false) const;
  /// Of the latest solve.
  Outcome outcome() const;
  PC preconditioner() const;
  /// What -ksp_view prints.
  std::string view() const;

  OwnedKSP ksp;
  OwnedVec x, b;

 private:
  std::string options_;
};

/// The same reason, solution and, to within one, number of iterations.
testing::AssertionResult agree(const Outcome& actual, const Outcome& expected);

}  // namespace conformance
