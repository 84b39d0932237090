#pragma once

#include "exec/vec_state.hpp"

namespace cudamanaged {

/// Gives the host the Vec's array, and counts that. A reader needs no close_on_host(): PETSc does not tell us when one
/// is done.
PetscScalar* open_on_host(VecState& state, Access access, const char* reason, bool sparse);
void close_on_host(VecState& state);

}  // namespace cudamanaged
