// The few fields of Mat_SeqAIJ that the plugin needs, which start Mat_SeqBAIJ too. Those structs are not installed, so
// they are found by watching a probe matrix.
#pragma once

#include <petscmat.h>

namespace cudamanaged {

/// The matrix's host values, with none of the accessor's hooks.
PetscScalar* values_of(Mat mat);
/// Points the matrix at another array, and frees nothing.
void set_values_pointer(Mat mat, PetscScalar* values);
/// False if the matrix stands on arrays of the user's.
bool petsc_owns_values(Mat mat);

/// Has MatSeqAIJGetArray() and its kin call `before` first. Null ends that. Only for AIJ.
void watch_array_access(Mat mat, void (*before)(Mat, bool writes));

}  // namespace cudamanaged
