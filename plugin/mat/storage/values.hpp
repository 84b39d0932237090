#pragma once

#include "memory/buffer.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

enum class OldValues { keep, discard };

/// Moves the values of a seqaij matrix, if the array is PETSc's own, into memory that has one address or else into
/// guarded pages. PETSc goes on using, resizing and freeing the array as before.
void move_values(Mat mat, OldValues old = OldValues::keep);

/// Where the device has mirrors, moves the values for good to memory that host code and kernels share.
void share_values(Mat mat, const char* reason);

/// The buffer for a matrix's values: the one they were moved to, or else one that tracks the array where it is.
std::shared_ptr<Buffer> buffer_for_values(PetscScalar* values, std::size_t count);

}  // namespace cudamanaged
