/* Runs SLEPc's operations on a basis of standard Vecs and on one of ours, and compares. Then it finds 20
   eigenvalues. */
#include <slepceps.h>

enum { rows = 2000, columns = 36, results = 16 };

static PetscErrorCode create_vec(VecType type, Vec* vec) {
  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_WORLD, vec));
  PetscCall(VecSetSizes(*vec, PETSC_DECIDE, rows));
  PetscCall(VecSetType(*vec, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode create_laplacian(MatType type, Mat* A) {
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, rows, rows));
  PetscCall(MatSetType(*A, type));
  PetscCall(MatSetUp(*A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    const PetscInt listed[3] = {row - 1, row, row + 1 < rows ? row + 1 : -1};
    const PetscScalar values[3] = {-1, 2 + 100 / (PetscReal)(row + 1), -1};
    PetscCall(MatSetValues(*A, 1, &row, 3, listed, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A number that depends on every entry of the basis, and on where it is. */
static PetscErrorCode fingerprint(BV V, Vec weights, PetscReal* result) {
  PetscScalar dots[columns + 4];
  PetscInt first, end, all;

  PetscFunctionBeginUser;
  PetscCall(BVGetActiveColumns(V, &first, &end));
  PetscCall(BVGetSizes(V, NULL, NULL, &all));
  PetscCall(BVSetActiveColumns(V, 0, all));
  PetscCall(BVDotVec(V, weights, dots));
  PetscCall(BVSetActiveColumns(V, first, end));
  *result = 0;
  for (PetscInt k = 0; k < all; ++k) *result += (PetscReal)(k + 1) * PetscAbsScalar(dots[k]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode work(VecType vec_type, MatType mat_type, PetscReal* out) {
  PetscScalar coefficients[columns];
  PetscRandom random;
  Vec weights, y;
  Mat A, Q, view;
  BV V, W, left, right;

  PetscFunctionBeginUser;
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &random));
  PetscCall(create_laplacian(mat_type, &A));
  PetscCall(create_vec(vec_type, &weights));
  PetscCall(VecSetRandom(weights, random));
  PetscCall(VecDuplicate(weights, &y));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, columns, columns, NULL, &Q));
  PetscCall(BVCreate(PETSC_COMM_WORLD, &V));
  PetscCall(BVSetSizesFromVec(V, weights, columns));
  PetscCall(BVSetFromOptions(V));
  PetscCall(BVSetRandomContext(V, random));
  PetscCall(BVSetRandom(V));
  PetscCall(BVDuplicate(V, &W));

  PetscCall(BVOrthogonalize(V, NULL));
  PetscCall(fingerprint(V, weights, out++));
  PetscCall(BVMatMult(V, A, W));
  PetscCall(fingerprint(W, weights, out++));
  PetscCall(BVDot(W, V, Q));
  PetscCall(MatSetValue(Q, 3, 5, 1, ADD_VALUES));
  PetscCall(MatAssemblyBegin(Q, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(Q, MAT_FINAL_ASSEMBLY));
  PetscCall(MatNorm(Q, NORM_1, out++));
  PetscCall(BVSetActiveColumns(V, 2, columns - 1));
  PetscCall(BVSetActiveColumns(W, 1, columns - 2));
  PetscCall(BVMult(W, 0.5, 2, V, Q));
  PetscCall(BVMult(W, -3, 1, V, NULL));
  PetscCall(fingerprint(W, weights, out++));
  PetscCall(BVMultInPlace(V, Q, 3, 9));
  PetscCall(BVMultInPlaceHermitianTranspose(V, Q, 2, 7));
  PetscCall(fingerprint(V, weights, out++));
  PetscCall(BVDotVec(V, weights, coefficients));
  PetscCall(BVMultVec(V, 2, 0, y, coefficients));
  PetscCall(VecNorm(y, NORM_1, out++));
  PetscCall(BVNorm(W, NORM_1, out++));
  PetscCall(BVNorm(W, NORM_INFINITY, out++));
  PetscCall(BVNorm(W, NORM_FROBENIUS, out++));
  PetscCall(BVNormalize(W, NULL));
  PetscCall(BVScaleColumn(W, 4, 3));
  PetscCall(BVCopyColumn(W, 4, 0));
  PetscCall(BVNormColumn(W, 0, NORM_2, out++));
  PetscCall(BVGetSplit(V, &left, &right));
  PetscCall(BVScale(left, 2));
  PetscCall(BVScale(right, -0.25));
  PetscCall(BVRestoreSplit(V, &left, &right));
  PetscCall(fingerprint(V, weights, out++));
  PetscCall(BVGetMat(V, &view));
  PetscCall(MatScale(view, 3));
  PetscCall(BVRestoreMat(V, &view));
  PetscCall(BVResize(V, columns + 4, PETSC_TRUE));
  PetscCall(fingerprint(V, weights, out++));
  PetscCall(BVCopy(W, V));
  PetscCall(fingerprint(V, weights, out++));
  PetscCall(BVSetMatrix(W, A, PETSC_FALSE));
  PetscCall(BVSetActiveColumns(W, 0, 4));
  PetscCall(BVOrthogonalize(W, NULL));
  PetscCall(fingerprint(W, weights, out++));
  PetscCall(BVDestroy(&W));
  PetscCall(BVCreateMat(V, &view));
  PetscCall(BVCreateFromMat(view, &W));
  PetscCall(BVSetFromOptions(W));
  PetscCall(BVNorm(W, NORM_FROBENIUS, out++));
  PetscCall(fingerprint(W, weights, out++));

  PetscCall(MatDestroy(&view));
  PetscCall(BVDestroy(&V));
  PetscCall(BVDestroy(&W));
  PetscCall(MatDestroy(&Q));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&weights));
  PetscCall(VecDestroy(&y));
  PetscCall(PetscRandomDestroy(&random));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode solve(void) {
  PetscInt found;
  PetscReal error;
  BVType type;
  Mat A;
  BV V;
  EPS solver;

  PetscFunctionBeginUser;
  PetscCall(create_laplacian("aijcudamanaged", &A));
  PetscCall(EPSCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(EPSSetOperators(solver, A, NULL));
  PetscCall(EPSSetProblemType(solver, EPS_HEP));
  PetscCall(EPSSetDimensions(solver, 20, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(EPSSetFromOptions(solver));
  PetscCall(EPSSolve(solver));
  PetscCall(EPSGetConverged(solver, &found));
  PetscCheck(found >= 20, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "Only %d eigenvalues were found", (int)found);
  PetscCall(EPSComputeError(solver, 19, EPS_ERROR_RELATIVE, &error));
  PetscCheck(error < 1e-6, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The error is %g", (double)error);
  PetscCall(EPSGetBV(solver, &V));
  PetscCall(BVGetType(V, &type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The basis is %s\n", type));
  PetscCall(EPSDestroy(&solver));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char** argv) {
  PetscReal expected[results], actual[results];
  Vec model;
  BV early;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, NULL));
  /* This one gets its type before the plugin has made anything. */
  PetscCall(BVCreate(PETSC_COMM_WORLD, &early));
  PetscCall(BVSetFromOptions(early));
  PetscCall(create_vec("cudamanaged", &model));
  PetscCall(BVSetSizesFromVec(early, model, 2));
  PetscCall(BVDestroy(&early));
  PetscCall(VecDestroy(&model));

  PetscCall(work(VECSTANDARD, MATAIJ, expected));
  PetscCall(work("cudamanaged", "aijcudamanaged", actual));
  for (int k = 0; k < results; ++k) {
    PetscCheck(expected[k] > 0 && PetscAbsReal(actual[k] - expected[k]) < 1e-9 * expected[k], PETSC_COMM_WORLD,
               PETSC_ERR_PLIB, "Result %d is %.12g, not %.12g", k, (double)actual[k], (double)expected[k]);
  }
  PetscCall(solve());
  PetscCall(SlepcFinalize());
  return 0;
}

/*TEST

  testset:
    requires: double
    args: -dll_append "$simulator" -bv_type {{mat svec}}
    filter: sed -E "s/(mat|svec)$/dense/"
    output_file: output/slepc_bases.out

    test:
      suffix: device
      nsize: {{1 2}}
      args: -sim_profile linux -cudamanaged_memory device

    test:
      suffix: wsl2
      requires: managed
      args: -sim_profile wsl2 -bv_orthog_block {{gs chol}}

TEST*/
