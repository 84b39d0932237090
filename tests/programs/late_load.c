/* Loads the plugin twice after start-up, and makes a Vec of its type. */
#include <petscvec.h>

int main(int argc, char** argv) {
  Vec v;
  VecType type;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  for (int k = 0; k < 2; ++k) PetscCall(PetscDLLibraryAppend(PETSC_COMM_WORLD, &PetscDLLibrariesLoaded, argv[1]));
  PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, 3, PETSC_DETERMINE, &v));
  PetscCall(VecGetType(v, &type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "made a %s\n", type));
  PetscCall(VecDestroy(&v));
  PetscCall(PetscFinalize());
  return 0;
}
