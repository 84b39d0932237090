#include "conformance/support/solving.hpp"

namespace conformance {

Solver::Solver(Mat mat, const std::string& options, DM grid)
    : options_(concat("-ksp_rtol ", PETSC_SQRT_MACHINE_EPSILON, " ", options)) {
  std::tie(x, b) = vecs_for(mat);
  const ScopedOptions scope(options_);
  call(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
  call(KSPSetOperators(ksp, mat, mat));
  PC preconditioner = nullptr;
  call(KSPGetPC(ksp, &preconditioner));
  if (grid) call(PCSetDM(preconditioner, grid));
  call(KSPSetResidualHistory(ksp, nullptr, PETSC_DECIDE, PETSC_TRUE));
  call(KSPSetFromOptions(ksp));
}

void Solver::solve(bool transposed) const {
  const ScopedOptions scope(options_);
  call((transposed ? KSPSolveTranspose : KSPSolve)(ksp, b, x));
}

Outcome Solver::outcome() const {
  Outcome outcome;
  const PetscReal* history = nullptr;
  PetscInt length = 0;
  call(KSPGetConvergedReason(ksp, &outcome.reason));
  call(KSPGetIterationNumber(ksp, &outcome.iterations));
  call(KSPGetResidualHistory(ksp, &history, &length));
  outcome.history.assign(history, history + length);
  outcome.solution = values_of(x);
  return outcome;
}

PC Solver::preconditioner() const {
  PC found = nullptr;
  call(KSPGetPC(ksp, &found));
  return found;
}

std::string Solver::view() const {
  const ScratchFile file;
  call(KSPView(ksp, file.open_text()));
  return file.contents();
}

testing::AssertionResult agree(const Outcome& actual, const Outcome& expected) {
  if (actual.reason != expected.reason || std::abs(actual.iterations - expected.iterations) > 1) {
    return testing::AssertionFailure() << KSPConvergedReasons[actual.reason] << " after " << actual.iterations
                                       << " iterations, not " << KSPConvergedReasons[expected.reason] << " after "
                                       << expected.iterations;
  }
  // From the tolerance of agree() to that of the solver, with room for the condition number.
  return agree(actual.solution, expected.solution, 100 * std::pow(PETSC_MACHINE_EPSILON, -1.0 / 6));
}

}  // namespace conformance
