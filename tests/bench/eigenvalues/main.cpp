// Times SLEPc's default solver for 20 eigenvalues, on stock CUDA and on our types. See docs/performance.md.
#include <petsccudamanaged.h>
#include <slepceps.h>

#include <petsctime.h>
#include <cstdio>
#include <initializer_list>

namespace {

/// Diffusion on a cube, with a potential that sets the largest eigenvalues apart.
PetscErrorCode create_matrix(MatType type, PetscInt side, Mat* matrix) {
  const PetscInt size = side * side * side;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, size, size, 7, nullptr, matrix));
  for (PetscInt row = 0; row < size; ++row) {
    const auto potential = static_cast<PetscReal>(PetscInt64{row} * 7919 % size) / static_cast<PetscReal>(size);
    PetscCall(MatSetValue(*matrix, row, row, 6 + 6 * PetscPowRealInt(potential, 8), INSERT_VALUES));
    for (const PetscInt stride : {PetscInt{1}, side, side * side}) {
      if (row / stride % side > 0) PetscCall(MatSetValue(*matrix, row, row - stride, -1, INSERT_VALUES));
      if (row / stride % side < side - 1) PetscCall(MatSetValue(*matrix, row, row + stride, -1, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatConvert(*matrix, type, MAT_INPLACE_MATRIX, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/// The second of two solves, each with a new solver.
PetscErrorCode time_solve(MatType type, PetscInt side, PetscLogDouble* seconds) {
  Mat matrix = nullptr;

  PetscFunctionBeginUser;
  PetscCall(create_matrix(type, side, &matrix));
  for (int round = 0; round < 2; ++round) {
    EPS solver = nullptr;
    PetscInt restarts = 0;
    PetscInt found = 0;
    PetscScalar last = 0;
    PetscCall(EPSCreate(PETSC_COMM_SELF, &solver));
    PetscCall(EPSSetOperators(solver, matrix, nullptr));
    PetscCall(EPSSetProblemType(solver, EPS_HEP));
    PetscCall(EPSSetDimensions(solver, 20, PETSC_DETERMINE, PETSC_DETERMINE));
    PetscCall(EPSSetFromOptions(solver));
    *seconds = 0;
    PetscCall(PetscTimeSubtract(seconds));
    PetscCall(EPSSolve(solver));
    PetscCall(PetscCUDAManagedSynchronize());
    PetscCall(PetscTimeAdd(seconds));
    PetscCall(EPSGetIterationNumber(solver, &restarts));
    PetscCall(EPSGetConverged(solver, &found));
    PetscCheck(found >= 20, PETSC_COMM_SELF, PETSC_ERR_NOT_CONVERGED, "Only %d eigenvalues were found",
               static_cast<int>(found));
    PetscCall(EPSGetEigenvalue(solver, 19, &last, nullptr));
    std::printf("%-16s %.3f s, %d restarts, the 20th eigenvalue is %.9f\n", type, *seconds, static_cast<int>(restarts),
                last);
    PetscCall(EPSDestroy(&solver));
  }
  PetscCall(MatDestroy(&matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

}  // namespace

int main(int argc, char** argv) {
  PetscInt side = 100;
  PetscLogDouble stock = 0;
  PetscLogDouble ours = 0;
  PetscCall(SlepcInitialize(&argc, &argv, nullptr, nullptr));
  PetscCall(PetscCUDAManagedInitializePackage());
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-n", &side, nullptr));
  PetscCall(time_solve("aijcusparse", side, &stock));
  PetscCall(time_solve(MATAIJCUDAMANAGED, side, &ours));
  std::printf("ratio %.2f, target 1.5\n", stock / ours);
  PetscCall(SlepcFinalize());
  return 0;
}
