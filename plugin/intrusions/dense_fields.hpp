// A sequential dense matrix's pointer to its array, and the flag that says whose the array is.
#pragma once

#include <petscmat.h>

namespace cudamanaged {

PetscScalar* dense_array_of(Mat mat);
bool petsc_owns_dense_array(Mat mat);
/// Changes nothing else, and frees nothing.
void set_dense_array(Mat mat, PetscScalar* array, bool petsc_owns);

}  // namespace cudamanaged
