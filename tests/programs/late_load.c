/* Loads the plugin twice after start-up, and makes a Vec of its type. */
#include <petscvec.h>

int main(int argc, char** argv) {
  Vec v;
  VecType type;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  for (int k = 0; k < 2; ++k) PetscCall(PetscDLLibraryAppend(PETSC_COMM_WORLD, &PetscDLLibrariesLoaded, argv[1]));
  PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, 3, PETSC_DETERMINE, &v));
  PetscCall(VecSetValue(v, 0, 1, INSERT_VALUES));
  PetscCall(VecGetType(v, &type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "made a %s\n", type));
  PetscCall(VecDestroy(&v));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  testset:
    args: "$plugin" -vec_type cudamanaged
    test:
      suffix: plain
    test:
      suffix: help
      args: -help
      filter: grep -oE "^ *-cudamanaged_[a-z_]+" | uniq
    test:
      suffix: bad_value
      args: -cudamanaged_memory unified
      filter: Error: grep -oE "managed +pinned +device"
    test:
      suffix: unused
      args: -cudamanaged_view -vec_type standard

  testset:
    args: "$simulator" -vec_type cudamanaged
    test:
      suffix: view
      args: -sim_profile wsl2 -cudamanaged_memory pinned -cudamanaged_view
      filter: sed -E "s/peak [0-9]+/peak so many/"
    test:
      suffix: two_gpus
      requires: managed
      args: -sim_profile wsl2 -sim_gpus 2
      filter: Error: grep -o "Choose one with.*"
    test:
      suffix: node_rank
      env: MPI_LOCALRANKID=3 MPI_LOCALNRANKS=4
      args: -sim_profile linux -sim_gpus 2 -cudamanaged_view
      filter: grep -o "GPU [0-9]"
    test:
      suffix: no_such_gpu
      args: -sim_profile {{linux no-driver}} -device_select 1
      filter: Error: grep -o "device_select 1 names no GPU"
    test:
      suffix: stays_on_host
      requires: managed
      args: -sim_profile wsl2-host -cudamanaged_view
      filter: grep -oE "memory: [a-z]+|because [a-z ]+host"
    test:
      suffix: forced_managed
      requires: managed
      args: -sim_profile wsl2-host -cudamanaged_view -cudamanaged_memory managed
      filter: grep -oE "memory: [a-z]+"
    test:
      suffix: no_driver
      args: -sim_profile no-driver
      filter: Error: grep -E "cudamanaged"
    test:
      suffix: no_driver_cuda
      args: -sim_profile no-driver -cudamanaged_backend cuda
      filter: Error: grep -o "cudamanaged_backend cuda needs.*"
    test:
      suffix: no_managed
      args: -sim_profile no-managed -cudamanaged_memory managed
      filter: Error: grep -o "managed memory. Use -cudamanaged_memory device or pinned"

TEST*/
