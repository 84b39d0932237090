/* Finds the largest eigenvalue of a 1-D Laplacian with SLEPc. It knows nothing of the plugin:

     eigenvalues -dll_append /path/to/libpetsccudamanaged.so -mat_type aijcudamanaged
*/
#include <slepceps.h>

int main(int argc, char** argv) {
  const PetscInt n = 100;
  PetscInt first, end;
  PetscScalar found;
  VecType type;
  Mat A;
  Vec mode;
  EPS solver;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, NULL));
  PetscCall(MatCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, PETSC_DECIDE, PETSC_DECIDE, n, n, &A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    const PetscInt columns[3] = {row - 1, row, row + 1 < n ? row + 1 : -1};
    const PetscScalar values[3] = {-1, 2, -1};
    PetscCall(MatSetValues(A, 1, &row, 3, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));

  PetscCall(EPSCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(EPSSetOperators(solver, A, NULL));
  PetscCall(EPSSetProblemType(solver, EPS_HEP));
  PetscCall(EPSSetFromOptions(solver));
  PetscCall(EPSSolve(solver));

  PetscCall(MatCreateVecs(A, &mode, NULL));
  PetscCall(EPSGetEigenpair(solver, 0, &found, NULL, mode, NULL));
  PetscCall(VecGetType(mode, &type));
  const PetscReal exact = 2 + 2 * PetscCosReal(PETSC_PI / (n + 1));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %.6f\n", type, (double)PetscRealPart(found)));
  PetscCheck(PetscAbsScalar(found - exact) < 1e-5, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "It should be %g",
             (double)exact);

  PetscCall(VecDestroy(&mode));
  PetscCall(EPSDestroy(&solver));
  PetscCall(MatDestroy(&A));
  PetscCall(SlepcFinalize());
  return 0;
}

/*TEST

  test:
    nsize: {{1 2}}
    args: -dll_append "$plugin" -mat_type aijcudamanaged
    filter: sed -E "s/^(seq|mpi)//"
    diff_args: -j

TEST*/
