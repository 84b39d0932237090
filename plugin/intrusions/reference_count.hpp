// A type's destroy operation is called both by XDestroy() and by XSetType(), and only the reference count tells which.
#pragma once

#include <petscsys.h>

namespace cudamanaged {

/// Inside a destroy operation: false if the object is only changing its type.
bool is_being_destroyed(PetscObject object);

/// Inside a destroy operation that is about to fail: leaves the object alive, to be destroyed again later.
void cancel_destruction(PetscObject object);

}  // namespace cudamanaged
