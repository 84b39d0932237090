// PETSc chooses many paths by asking whether an object's type is named exactly "seqaij", "mpiaij", "seq" or "mpi".
// Ours are those types underneath, so inside PETSc they answer to those names. To users they keep their own,
// except under -cudamanaged, where a program has no reason to expect ours.
#pragma once

#include <petscsys.h>

#include "intrusions/linker_tables.hpp"
#include "petsc/marked_scope.hpp"

namespace cudamanaged {

void answer_to_parent_names(Redirections& redirections);
/// An error unless the redirections have that effect.
void require_working_parent_names();

/// Notes the type that the program has asked for, if that is one of ours or of PETSc's CUDA types.
void note_asked_type(PetscObject object, const char* type);
/// For a factor of ours, the type that PETSc would have made. The name must be a literal.
void note_replaced_type(PetscObject object, const char* type);
/// For an object that is made from another.
void pass_on_asked_type(PetscObject from, PetscObject to);
/// What the program is told of a type that the object has, or gives to others. Under -cudamanaged, one of ours goes by
/// the name that it has taken the place of.
const char* name_for_program(PetscObject object, const char* type);

/// While it lives, our types answer to their own names alone.
using ExactNames = MarkedScope<struct ExactNamesTag>;

}  // namespace cudamanaged
