// The calls of the Fortran module that need C: they take a communicator, or report an error.
#include "api/arguments.hpp"
#include "petsccudamanaged.h"
#include "vec/type.hpp"

using namespace cudamanaged;

PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranCreate(const MPI_Fint* comm, PetscInt n, PetscInt N, Vec* v) {
  return VecCreateCUDAManaged(MPI_Comm_f2c(*comm), n, N, v);
}

PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranCreateWithArray(const MPI_Fint* comm, PetscInt bs, PetscInt n,
                                                                   PetscInt N, const PetscScalar* array, Vec* v) {
  return VecCreateCUDAManagedWithArray(MPI_Comm_f2c(*comm), bs, n, N, array, v);
}

PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranCreateGhost(const MPI_Fint* comm, PetscInt n, PetscInt N,
                                                               PetscInt nghost, const PetscInt* ghosts, Vec* v) {
  return VecCreateGhostCUDAManaged(MPI_Comm_f2c(*comm), n, N, nghost, ghosts, v);
}

PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranCreateGhostWithArray(const MPI_Fint* comm, PetscInt bs, PetscInt n,
                                                                        PetscInt N, PetscInt nghost,
                                                                        const PetscInt* ghosts,
                                                                        const PetscScalar* array, Vec* v) {
  return VecCreateGhostBlockCUDAManagedWithArray(MPI_Comm_f2c(*comm), bs, n, N, nghost, ghosts, array, v);
}

PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranCreateMat(const MPI_Fint* comm, PetscInt m, PetscInt n,
                                                             const PetscInt* i, const PetscInt* j, PetscScalar* a,
                                                             Mat* A) {
  return MatCreateSeqAIJCUDAManagedWithArrays(MPI_Comm_f2c(*comm), m, n, i, j, a, A);
}

PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranCreateDense(const MPI_Fint* comm, PetscInt m, PetscInt M, PetscInt N,
                                                               PetscInt lda, PetscScalar* array, Mat* A) {
  return MatCreateDenseCUDAManagedWithArray(MPI_Comm_f2c(*comm), m, M, N, lda, array, A);
}

/// A ghosted Vec's array holds its ghosts too.
PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranGetArrayLength(Vec v, PetscInt* length) {
  return guard("VecCUDAManagedPlaceArray", [&] {
    require_given(v, "The Vec");
    const VecState* const state = VecState::find(v);
    Vec local = state ? state->local_form : local_form_of(v);
    call(VecGetLocalSize(local ? local : v, length));
  });
}

/// Some compilers call a section of one component of a derived type contiguous, so its ends are checked too.
PETSC_EXTERN PetscErrorCode PetscCUDAManagedFortranCheckArray(const char* first, const char* last, bool contiguous,
                                                              std::size_t size, PetscInt needed) {
  return guard("Fortran array", [&] {
    require(size == 0 || (contiguous && static_cast<std::size_t>(last - first) == (size - 1) * sizeof(PetscScalar)),
            Failure::bad_argument, "The array is a strided section. Lend a contiguous one");
    require(needed <= 0 || size >= static_cast<std::size_t>(needed), Failure::wrong_size,
            "The array is too short: it has ", size, " entries, and needs ", needed);
  });
}
