! Every call that lends an array, on arrays with the given ATTRIBUTES.
#include <petsc/finclude/petscmat.h>
#if !defined(MPIU_Comm)
#define MPIU_Comm MPI_Comm
#endif
subroutine lend(comm, v, matrix, i, j)
  use petscmat
  use petsccudamanaged
  implicit none
  MPIU_Comm :: comm
  Vec :: v
  Mat :: matrix
  PetscInt :: i(2), j(1)
  PetscInt, parameter :: one = 1
  PetscErrorCode :: ierr
  PetscScalar, allocatable, ATTRIBUTES :: line(:), sheet(:, :), box(:, :, :), boxes(:, :, :, :)

  call VecCreateCUDAManagedWithArray(comm, one, one, one, line, v, ierr)
  call VecCreateCUDAManagedWithArray(comm, one, one, one, sheet, v, ierr)
  call VecCreateCUDAManagedWithArray(comm, one, one, one, box, v, ierr)
  call VecCreateCUDAManagedWithArray(comm, one, one, one, boxes, v, ierr)
  call VecCreateGhostCUDAManagedWithArray(comm, one, one, one, j, line, v, ierr)
  call VecCreateGhostBlockCUDAManagedWithArray(comm, one, one, one, one, j, boxes, v, ierr)
  call VecCUDAManagedPlaceArray(v, line, ierr)
  call VecCUDAManagedPlaceArray(v, sheet(:, 2), ierr)
  call VecCUDAManagedPlaceArray(v, sheet, ierr)
  call VecCUDAManagedPlaceArray(v, box, ierr)
  call VecCUDAManagedPlaceArray(v, boxes, ierr)
  call MatCreateSeqAIJCUDAManagedWithArrays(comm, one, one, i, j, line, matrix, ierr)
end subroutine
