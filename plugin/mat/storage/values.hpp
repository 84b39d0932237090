#pragma once

#include "kernels/sparse/scalar_rows.hpp"
#include "memory/buffer.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

enum class OldValues { keep, discard };

/// PETSc's own indices of a sequential matrix that has been preallocated.
HostRows pattern_of(Mat mat);
/// For two patterns with the same number of rows.
bool have_same_indices(const Csr& a, const Csr& b);
inline std::size_t values_in(const HostRows& pattern) {
  return pattern.blocks.rows > 0
             ? static_cast<std::size_t>(pattern.blocks.row_start[pattern.blocks.rows]) * pattern.area()
             : 0;
}

/// Moves the values of a sequential matrix, if the array is PETSc's own, into memory that has one address or else into
/// guarded pages. PETSc goes on using, resizing and freeing the array as before.
void move_values(Mat mat, OldValues old = OldValues::keep);

/// Where the device has mirrors, moves the values for good to memory that host code and kernels share.
void share_values(Mat mat, const char* reason);

/// The buffer for a matrix's values: the one they were moved to, or else one that tracks the array where it is.
std::shared_ptr<Buffer> buffer_for_values(PetscScalar* values, std::size_t count);

}  // namespace cudamanaged
