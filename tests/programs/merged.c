/* Solves on ranks that share a GPU, and knows nothing of the plugin. check_merged.py runs it. */
#include <petscdmda.h>
#include <petscksp.h>

static PetscErrorCode solve(MPI_Comm comm, PetscInt side, PetscReal* error) {
  DM grid;
  DMDALocalInfo own;
  Mat A;
  Vec x, b;
  KSP solver;

  PetscCall(DMDACreate2d(comm, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, side, side, 1, PETSC_DECIDE, 1, 1,
                         NULL, NULL, &grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMDAGetLocalInfo(grid, &own));
  PetscCall(DMCreateMatrix(grid, &A));
  for (PetscInt row = own.ys * side; row < (own.ys + own.ym) * side; ++row) {
    PetscCall(MatSetValue(A, row, row, 6, INSERT_VALUES));
    if (row >= side) PetscCall(MatSetValue(A, row, row - side, -1, INSERT_VALUES));
    if (row % side > 0) PetscCall(MatSetValue(A, row, row - 1, -2, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(MatGetRowSum(A, b));
  PetscCall(KSPCreate(comm, &solver));
  PetscCall(KSPSetOperators(solver, A, A));
  PetscCall(KSPSetFromOptions(solver));
  const PetscErrorCode code = KSPSolve(solver, b, x);
  if (code != PETSC_SUCCESS) printf("rank %d has an error\n", PetscGlobalRank);
  if (code == PETSC_SUCCESS) PetscCall(VecShift(x, -1));
  if (code == PETSC_SUCCESS) PetscCall(VecNorm(x, NORM_INFINITY, error));
  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  return DMDestroy(&grid);
}

int main(int argc, char** argv) {
  PetscInt side = 30, teams = 1;
  PetscBool leaves_first_out = PETSC_FALSE, aborts = PETSC_FALSE;
  PetscReal error = 1;
  MPI_Comm team;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-side", &side, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-teams", &teams, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-leave_first_out", &leaves_first_out));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-abort", &aborts));
  const int is_out = leaves_first_out && PetscGlobalRank == 0;
  PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, is_out ? (int)teams : (int)(PetscGlobalRank % teams), 0, &team));
  if (!is_out) PetscCall(solve(team, side, &error));
  if (error < 1e-3) printf("rank %d has the solution\n", PetscGlobalRank);
  fflush(stdout);
  if (aborts) PetscCallMPI(MPI_Abort(PETSC_COMM_WORLD, 3));
  PetscCallMPI(MPI_Comm_free(&team));
  return PetscFinalize();
}
