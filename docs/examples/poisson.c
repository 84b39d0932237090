/* Solves a 3-D Poisson problem with CG and Jacobi, and times the solve. It knows nothing of the plugin:

     poisson -n 100 -dll_append /path/to/libpetsccudamanaged.so -dm_vec_type cudamanaged -dm_mat_type aijcudamanaged
*/
#include <petscdmda.h>
#include <petscksp.h>

static PetscErrorCode AssembleLaplacian(DM grid, Mat A) {
  DMDALocalInfo box;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &box));
  for (PetscInt k = box.zs; k < box.zs + box.zm; ++k) {
    for (PetscInt j = box.ys; j < box.ys + box.ym; ++j) {
      for (PetscInt i = box.xs; i < box.xs + box.xm; ++i) {
        const MatStencil star[7] = {{k, j, i, 0},     {k, j, i - 1, 0}, {k, j, i + 1, 0}, {k, j - 1, i, 0},
                                    {k, j + 1, i, 0}, {k - 1, j, i, 0}, {k + 1, j, i, 0}};
        MatStencil columns[7];
        PetscScalar values[7];
        PetscInt count = 0;
        for (int s = 0; s < 7; ++s) {
          const MatStencil p = star[s];
          if (p.i < 0 || p.i >= box.mx || p.j < 0 || p.j >= box.my || p.k < 0 || p.k >= box.mz) continue;
          columns[count] = p;
          values[count++] = s == 0 ? 6 : -1;
        }
        PetscCall(MatSetValuesStencil(A, 1, star, count, columns, values, INSERT_VALUES));
      }
    }
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE)); /* Lets Jacobi set up without looking at the diagonal on the host. */
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char** argv) {
  PetscInt n = 64, iterations;
  PetscReal error;
  PetscLogDouble start, end;
  VecType type;
  PetscBool is_managed;
  DM grid;
  Mat A;
  Vec x, b;
  KSP solver;
  PC preconditioner;

  PetscCall(PetscInitialize(&argc, &argv, NULL, "Solves a 3-D Poisson problem on an n^3 grid: -n <64>\n"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n,
                         n, n, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &A));
  PetscCall(AssembleLaplacian(grid, A));

  /* The solution is 1 everywhere. */
  PetscCall(DMCreateGlobalVector(grid, &x));
  PetscCall(VecDuplicate(x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, A, A));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCJACOBI));
  PetscCall(KSPSetTolerances(solver, PETSC_SQRT_MACHINE_EPSILON, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(KSPSolve(solver, b, x)); /* The first solve also sets up. */
  PetscCall(PetscTime(&start));
  PetscCall(KSPSolve(solver, b, x));
  PetscCall(PetscTime(&end));

  PetscCall(KSPGetIterationNumber(solver, &iterations));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(VecGetType(x, &type)); /* cudamanaged-run leaves this name as the program expects it. */
  PetscCall(PetscObjectTypeCompareAny((PetscObject)x, &is_managed, "seqcudamanaged", "mpicudamanaged", ""));
  if (is_managed) type = "cudamanaged";
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %" PetscInt_FMT " iterations, error %.1e, %.3f s\n", type, iterations,
                        (double)error, end - start));
  PetscCheck(error < 1000 * PETSC_SQRT_MACHINE_EPSILON, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "Wrong solution");

  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  testset:
    args: -n 12 -dm_vec_type cudamanaged -dm_mat_type aijcudamanaged
    filter: grep -o "cudamanaged: [0-9]* iterations" | sed "s/ [0-9]* / some /"
    output_file: output/poisson.out
    nsize: {{1 2}}
    test:
      suffix: append
      args: -dll_append "$plugin"
    test:
      suffix: environment
      env: PETSC_OPTIONS="$PETSC_OPTIONS -dll_append $plugin"
    test:
      suffix: wsl2
      args: -dll_append "$simulator" -sim_profile wsl2 -pc_type gamg
    test:
      suffix: logged
      args: -dll_append "$plugin" -cudamanaged -pc_type gamg -log_view
    test:
      suffix: verify
      args: -dll_append "$simulator" -sim_profile linux -cudamanaged_verify -ksp_type {{cg fusedcg}}

TEST*/
