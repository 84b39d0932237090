! Lends PETSc a program's own fields, and solves with them in place. Under `nvfortran -stdpar=gpu` the allocatable
! arrays are managed memory and the loops are kernels; under other compilers both stay on the CPU.
#include <petsc/finclude/petscksp.h>
program lend_arrays
  use petscksp
  use petsccudamanaged
  implicit none

  PetscInt, parameter :: nx = 8, ny = 6, n = nx*ny, one = 1
  PetscScalar, allocatable, target :: source(:, :), field(:, :), coefficients(:)
  PetscInt :: rows(n), columns(n), i, j
  PetscCount :: entries = n
  PetscErrorCode :: ierr
  Vec :: b, x
  Mat :: A
  KSP :: solver

  PetscCallA(PetscInitialize(ierr))
  allocate (source(nx, ny), field(nx, ny), coefficients(n))
  PetscCallA(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, n, n, source, b, ierr))
  PetscCallA(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, n, n, field, x, ierr))

  rows = [(i, i=0, n - 1)]
  columns = rows
  PetscCallA(MatCreate(PETSC_COMM_SELF, A, ierr))
  PetscCallA(MatSetSizes(A, n, n, n, n, ierr))
  PetscCallA(MatSetType(A, MATAIJCUDAMANAGED, ierr))
  PetscCallA(MatSetPreallocationCOO(A, entries, rows, columns, ierr))
  PetscCallA(KSPCreate(PETSC_COMM_SELF, solver, ierr))
  PetscCallA(KSPSetOperators(solver, A, A, ierr))

  ! No call is needed before the arrays are touched, and only this one after.
  do concurrent(i=1:nx, j=1:ny)
    source(i, j) = 2*(i + j)
    coefficients(i + nx*(j - 1)) = i + j
  end do
  PetscCallA(VecCUDAManagedMarkModified(b, ierr))
  PetscCallA(MatSetValuesCOO(A, coefficients, INSERT_VALUES, ierr))
  PetscCallA(KSPSolve(solver, b, x, ierr))
  if (any(abs(field - 2) > 1e-4)) error stop 'The solution should be 2'
  print '(a, f6.3)', 'The solution is ', real(field(nx, ny))

  PetscCallA(KSPDestroy(solver, ierr))
  PetscCallA(MatDestroy(A, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(PetscFinalize(ierr))
  deallocate (source, field, coefficients)
end program

!/*TEST
!
!  test:
!    diff_args: -j
!
!TEST*/
