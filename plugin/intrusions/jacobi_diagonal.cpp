#include "intrusions/jacobi_diagonal.hpp"

#include <petsc/private/pcimpl.h>
#include <petsc/private/vecimpl.h>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

bool holds() {
  const OwnedMat mat = probe_matrix(MATSEQAIJ, 4);
  Owned<PC, PCDestroy> jacobi;
  call(PCCreate(PETSC_COMM_SELF, jacobi.out()));
  call(PCSetType(jacobi, PCJACOBI));
  call(PCSetOperators(jacobi, mat, mat));
  call(PCSetUp(jacobi));
  Vec diagonal = inverse_diagonal_of(jacobi, probe_vector(), probe_vector());
  PetscReal largest = 0;
  if (diagonal) call(VecNorm(diagonal, NORM_INFINITY, &largest));
  return 4 * largest == 1;
}

SelfTest self_test("Jacobi is applied by one VecPointwiseMult() with the inverse diagonal last", holds);

}  // namespace

Vec inverse_diagonal_of(PC jacobi, Vec in, Vec out) {
  self_test.require();
  static Vec seen = nullptr;
  seen = nullptr;
  const auto multiply = std::exchange(out->ops->pointwisemult, [](Vec, Vec, Vec diagonal) {
    seen = diagonal;
    return PETSC_SUCCESS;
  });
  const PetscErrorCode code = jacobi->ops->apply(jacobi, in, out);
  out->ops->pointwisemult = multiply;
  call(code);
  return seen;
}

}  // namespace cudamanaged
