// PETSc casts an object's private data by the start of its type's name. So our objects are made as their parent type,
// and then wear a name that starts with the parent's, or in two cases the parent's own: a ghosted Vec before
// PETSc 3.25, and a fused Chebyshev solver.
#pragma once

#include <petscsys.h>

namespace cudamanaged {

/// Renames the object's type, and changes nothing else. Null leaves it with no type.
void wear_type_name(PetscObject object, const char* name);

}  // namespace cudamanaged
