/* A little of everything, for making each of its runtime calls fail in turn. */
#include <petscksp.h>

int main(int argc, char** argv) {
  enum { n = 40 };
  PetscInt rows[3 * n], columns[3 * n], first, size;
  PetscScalar values[3 * n];
  PetscBool finalize = PETSC_TRUE, destroy = PETSC_TRUE;
  PetscReal error;
  Mat A;
  Vec x, b;
  KSP solver;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-destroy", &destroy, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-finalize", &finalize, NULL));
  PetscCall(MatCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, n, n, PETSC_DETERMINE, PETSC_DETERMINE, &A));
  PetscCall(MatGetOwnershipRange(A, &first, NULL));
  PetscCall(MatGetSize(A, &size, NULL));
  for (PetscInt k = 0; k < 3 * n; ++k) {
    rows[k] = (first + k / 3 + 1) % size; /* The last row is the next rank's. */
    columns[k] = (rows[k] + size + k % 3 - 1) % size;
    values[k] = k % 3 == 1 ? 4 : -1;
  }
  PetscCall(MatSetPreallocationCOO(A, (PetscCount)3 * n, rows, columns));
  PetscCall(MatSetValuesCOO(A, values, INSERT_VALUES));
  PetscCall(MatShift(A, 1));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 3));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, A, A));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(KSPSolve(solver, b, x));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The solution is %s\n", error < 1e-4 ? "right" : "wrong"));

  PetscCall(VecScale(x, 2)); /* Still pending at the end. */
  if (destroy) {
    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&A));
  }
  if (finalize) PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  testset:
    args: -mat_type aijcudamanaged -ksp_type fusedcg -pc_type jacobi
    output_file: output/time_step.out
    test:
      suffix: ranks
      nsize: {{1 4}}
      args: -dll_append "$plugin"
    test:
      suffix: report_order
      nsize: 4
      args: -dll_append "$plugin" -cudamanaged_view
      filter: grep -oE "^cudamanaged, rank.*|^  calls that ran on the host"
      output_file: output/time_step_report_order.out
    test:
      suffix: info
      args: -dll_append "$plugin" -cudamanaged_backend host -info -pc_type ilu
      filter: grep -F "cudamanaged():" | grep -oE "Running on|COO values|multiplies with|runs on the device|graphs.*"
      output_file: output/time_step_info.out
    test:
      suffix: exit_order
      args: -dll_append "$plugin" -destroy 0 -finalize {{0 1}}
      filter: Error: grep -E "solution|ERROR|Segmentation"
    test:
      suffix: dead_kernel
      args: -dll_append "$simulator" -sim_profile {{linux wsl2}} -sim_kill_kernel {{0 5}} -cudamanaged_memory pinned
      filter: Error: grep -oE "solution.*|A kernel has died|Segmentation" | uniq
      output_file: output/time_step_dead_kernel.out

TEST*/
