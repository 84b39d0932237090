/* Uses a Vec's array after its restore, which works with the standard types. */
#include <petscvec.h>

int main(int argc, char** argv) {
  PetscBool writes = PETSC_FALSE;
  PetscScalar *array, sum;
  Vec v;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-writes", &writes, NULL));
  PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, 1, PETSC_DETERMINE, &v));
  PetscCall(VecGetArray(v, &array));
  PetscCall(VecRestoreArray(v, NULL));
  if (writes) array[0] = 1;
  PetscCall(VecShift(v, writes ? 1 : 2));
  if (writes) {
    PetscCall(VecSum(v, &sum));
  } else {
    sum = array[0];
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The entry is %d\n", (int)PetscRealPart(sum)));
  PetscCall(VecDestroy(&v));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  testset:
    args: -dll_append "$simulator" -sim_profile linux -vec_type cudamanaged
    test:
      suffix: found
      args: -cudamanaged_check_kept_pointers -writes {{0 1}} -cudamanaged_memory {{auto device}}
      filter: Error: grep -oE "The entry.*|kept after its restore|-cudamanaged_allow_kept_pointers"
    test:
      suffix: allowed
      args: -cudamanaged_allow_kept_pointers -writes {{0 1}} -cudamanaged_memory {{auto device mirrored}}

TEST*/
