/* Orthonormalises the columns of a basis that lies in one buffer. Two Vecs with no array of their own stand for
   any two columns in turn, and nothing is allocated or copied. */
#include <petsccudamanaged.h>

int main(int argc, char** argv) {
  const PetscInt rows = 1001, columns = 5;
  PetscScalar *buffer, product;
  PetscReal worst = 0;
  Vec storage, column, earlier;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  /* The buffer could as well come from cudaMallocManaged(), or from an allocatable under nvfortran. */
  PetscCall(VecCreateCUDAManaged(PETSC_COMM_WORLD, rows * columns, PETSC_DETERMINE, &storage));
  PetscCall(VecSetRandom(storage, NULL));
  PetscCall(VecCUDAManagedGetArray(storage, &buffer));

  PetscCall(VecCreateCUDAManagedWithArray(PETSC_COMM_WORLD, 1, rows, PETSC_DETERMINE, NULL, &column));
  PetscCall(VecCreateCUDAManagedWithArray(PETSC_COMM_WORLD, 1, rows, PETSC_DETERMINE, NULL, &earlier));
  for (ptrdiff_t j = 0; j < columns; ++j) {
    PetscCall(VecPlaceArray(column, buffer + j * rows));
    for (ptrdiff_t i = 0; i < j; ++i) {
      PetscCall(VecPlaceArray(earlier, buffer + i * rows));
      PetscCall(VecDot(column, earlier, &product));
      PetscCall(VecAXPY(column, -product, earlier));
      PetscCall(VecDot(column, earlier, &product));
      worst = PetscMax(worst, PetscAbsScalar(product));
      PetscCall(VecResetArray(earlier));
    }
    PetscCall(VecNormalize(column, NULL));
    PetscCall(VecResetArray(column));
  }
  PetscCall(VecCUDAManagedRestoreArray(storage, &buffer));

  PetscCall(VecDot(storage, storage, &product));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Squared norm of the basis: %.4f\n", (double)PetscRealPart(product)));
  PetscCheck(PetscAbsScalar(product - columns) + worst < 1e-3, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "Not orthonormal");
  PetscCall(VecDestroy(&earlier));
  PetscCall(VecDestroy(&column));
  PetscCall(VecDestroy(&storage));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    nsize: {{1 2}}
    diff_args: -j

TEST*/
