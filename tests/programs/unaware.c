/* A program that knows nothing of the plugin, and does unusual things that are right with PETSc's own types. */
#include <petscksp.h>
#include <signal.h>
#include <unistd.h>

enum { size = 500 };

typedef PetscErrorCode Solve(KSP, Vec, Vec);
Solve* chosen_solve = KSPSolve; /* The linker fills this in. */

static PetscErrorCode own_solve(KSP solver, Vec b, Vec x) { return KSPSolveTranspose(solver, b, x); }

static void give_up(int number) { _exit(number); }

#if defined(HIDES_PETSCS_CALLS)
/* PETSc's calls of this function no longer lead to its own, which is how -Bsymbolic-functions looks to the plugin. */
PetscErrorCode PetscSplitOwnership(MPI_Comm comm, PetscInt* local, PetscInt* global) {
  (void)comm;
  *local = *global = PetscMax(*local, *global);
  return PETSC_SUCCESS;
}
#endif

static PetscErrorCode take_signals(const char* how) {
  static char stack[1 << 16];
  const stack_t alternate = {stack, 0, sizeof(stack)};
  const struct sigaction action = {.sa_handler = give_up, .sa_flags = SA_ONSTACK};

  if (strcmp(how, "signal") == 0) signal(SIGSEGV, give_up);
  if (strcmp(how, "stack") == 0) sigaltstack(&alternate, NULL);
  if (strcmp(how, "stack") == 0) sigaction(SIGSEGV, &action, NULL);
  if (strcmp(how, "pop") == 0) PetscCall(PetscPopSignalHandler());
  return PETSC_SUCCESS;
}

int main(int argc, char** argv) {
  PetscErrorCode (*volatile create)(MPI_Comm, Mat*);
  char signals[16] = "";
  Mat A;
  Vec x, b;
  KSP solver;
  PetscBool is_ours;
  PetscScalar sum, *values;

  chosen_solve = own_solve;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-signals", signals, sizeof(signals), NULL));
  create = MatCreate;
  PetscCall(create(PETSC_COMM_SELF, &A));
  PetscCall(MatSetSizes(A, size, size, size, size));
  PetscCall(MatSetFromOptions(A));
  for (PetscInt row = 0; row < size; ++row) PetscCall(MatSetValue(A, row, row, 1 + row % 2, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatScale(A, 2));
  PetscCall(take_signals(signals));

  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(MatGetColumnVector(A, b, 1));
  PetscCall(VecShift(b, 4));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &solver));
  PetscCall(KSPSetOperators(solver, A, A));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(chosen_solve(solver, b, x));
  PetscCall(VecSum(x, &sum));
  PetscCall(MatSeqAIJGetArray(A, &values));
  PetscCall(MatScale(A, 3));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, "seqaijcudamanaged", &is_ours));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "sum %d, first value %d, own function %d, ours %d\n",
                        (int)(PetscRealPart(sum) + 0.5), (int)PetscRealPart(values[0]), chosen_solve == own_solve,
                        (int)is_ours));
  PetscCall(MatSeqAIJRestoreArray(A, &values));

  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  return PetscFinalize();
}

/*TEST

  testset:
    args: -cudamanaged -cudamanaged_min_rows 0 -ksp_type cg -pc_type jacobi
    output_file: output/unaware.out
    test:
      suffix: signals
      args: -dll_append "$plugin" -cudamanaged_memory device -signals {{signal stack pop}}
    test:
      suffix: traps
      args: -dll_append "$simulator" -sim_profile linux -fp_trap -pc_type {{jacobi icc fusedamg}}
      requires: !complex

TEST*/
