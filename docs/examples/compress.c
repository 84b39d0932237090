/* Turns a dense array into a sparse matrix on a stream, then edits the matrix through its CSR arrays. */
#include <petsccudamanaged.h>

int main(int argc, char** argv) {
  const PetscInt rows = 300, columns = 200, capacity = 1000;
  struct CUstream_st* stream = NULL; /* Or any cudaStream_t. */
  const PetscScalar* dense;
  PetscScalar* values;
  PetscInt entries;
  PetscReal norm;
  PetscCUDAManagedCompressor plan;
  Vec incoming, all_values;
  Mat A;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(VecCreateCUDAManaged(PETSC_COMM_SELF, rows * columns, PETSC_DETERMINE, &incoming));
  PetscCall(VecSet(incoming, 1e-9));
  for (PetscInt k = 0; k < columns; ++k) PetscCall(VecSetValue(incoming, k + k * rows, 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(incoming));
  PetscCall(VecAssemblyEnd(incoming));

  PetscCall(PetscCUDAManagedCompressorCreate(rows, columns, capacity, &plan));
  PetscCall(VecCUDAManagedGetArrayReadAsync(incoming, &dense, stream));
  PetscCall(PetscCUDAManagedCompressorRun(plan, dense, PETSC_CUDAMANAGED_COLUMN_MAJOR, rows, 1e-6, stream));
  PetscCall(VecCUDAManagedRestoreArrayReadAsync(incoming, &dense, stream));
  PetscCall(PetscCUDAManagedCompressorCreateMat(plan, stream, &A));

  /* A kernel of your own could stand in for VecScale(). */
  PetscCall(MatCUDAManagedGetCSR(A, MAT_CUDAMANAGED_DIAGONAL, &entries, NULL, NULL, &values));
  PetscCall(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, 1, entries, entries, values, &all_values));
  PetscCall(VecScale(all_values, 3));
  PetscCall(VecDestroy(&all_values));
  PetscCall(MatCUDAManagedRestoreCSR(A, MAT_CUDAMANAGED_DIAGONAL));

  PetscCall(MatNorm(A, NORM_INFINITY, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " entries, norm %.1f\n", entries, (double)norm));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscCUDAManagedCompressorDestroy(&plan));
  PetscCall(VecDestroy(&incoming));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    diff_args: -j

TEST*/
