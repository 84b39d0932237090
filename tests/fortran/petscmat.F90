! As much of PETSc's modules as ours uses. PETSc's own can be read only by the compiler that built it.
#include <petsc/finclude/petscmat.h>
module petscmat
  use, intrinsic :: iso_c_binding
  implicit none
  PetscInt, parameter :: PETSC_DECIDE = -1
  type :: tVec
    PetscFortranAddr :: v = -2
  end type
  type :: tMat
    PetscFortranAddr :: v = -2
  end type
  external :: VecGetLocalSize, MatGetLocalSize
end module

module petscksp
  use, intrinsic :: iso_c_binding
  implicit none
  type :: tPC
    PetscFortranAddr :: v = -2
  end type
end module
