// PETSc chooses many paths by asking whether an object's type is named exactly "seqaij", "mpiaij", "seq" or "mpi".
// Ours are those types underneath, so inside PETSc they answer to those names. To users they keep their own,
// except under -cudamanaged, where a program has no reason to expect ours.
#pragma once

#include "intrusions/linker_tables.hpp"
#include "petsc/marked_scope.hpp"

namespace cudamanaged {

void answer_to_parent_names(Redirections& redirections);
/// An error unless the redirections have that effect.
void require_working_parent_names();

/// While it lives, our types answer to their own names alone.
using ExactNames = MarkedScope<struct ExactNamesTag>;

}  // namespace cudamanaged
