// Everything that depends on PETSc's version.
#pragma once

#include <petscversion.h>

#if PETSC_VERSION_LT(3, 23, 0)
#error "cudamanaged needs PETSc 3.23 or later"
#endif

namespace cudamanaged::petsc_version {

/// Before this, VecGhost*() accepts only a Vec whose type is named exactly "mpi".
inline constexpr bool ghosts_accept_subtypes = PETSC_VERSION_GE(3, 25, 0);

/// Whether a product's destroy function is given the address of its data pointer, or the pointer.
inline constexpr bool product_destroy_takes_address = PETSC_VERSION_GE(3, 25, 0);

/// What VecPointwiseDivide() makes of 0 / 0.
inline constexpr int zero_by_zero = PETSC_VERSION_GE(3, 26, 0) ? 1 : 0;

}  // namespace cudamanaged::petsc_version
