// Lets PETSc own, and one day free, an array that its allocator did not make.
#pragma once

#include <memory>

#include "memory/buffer.hpp"

namespace cudamanaged {

/// From now on PetscFree() of the array, which must have the pool's alignment, drops this reference to its buffer.
void give_to_petsc(const void* array, std::shared_ptr<Buffer> buffer);
/// Null for an array that PETSc's own allocator made.
std::shared_ptr<Buffer> buffer_given_as(const void* array);
/// Undoes give_to_petsc(), for an array that PETSc no longer points to.
void take_from_petsc(const void* array);

}  // namespace cudamanaged
