// Jacobians by finite differences. PETSc knows its own entry in the table by its address, so the call is redirected.
#include "exec/operation.hpp"
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"

namespace cudamanaged {
namespace {

/// Colouring overwrites every entry, and touches its Vecs on the host between most operations on them.
void difference(Mat jacobian, MatFDColoring colouring, Vec x, void* argument) {
  if (!jacobian || !colouring || !is_ours(jacobian))
    return call(onward<MatFDColoringApply>(jacobian, colouring, x, argument));
  const bool will_run = colouring->matid == id_of(jacobian) && colouring->f && colouring->setupcalled;
  if (will_run && jacobian->assembled) {
    const HostWork work(jacobian, "MatFDColoringApply", Touch::overwrites);
    expect_refill(jacobian);
  }
  const HostPreference preference(true);
  call(onward<MatFDColoringApply>(jacobian, colouring, x, argument));
}

}  // namespace

void redirect_colouring(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatFDColoringApply, entry<difference>));
}

}  // namespace cudamanaged
