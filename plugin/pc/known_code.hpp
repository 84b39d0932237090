// Which solves run only code that asks before it touches an array.
#pragma once

#include <petscksp.h>

namespace cudamanaged {

/// The user's monitor may read the solution through their own pointer, and their hooks may write either Vec.
bool has_users_observer(KSP ksp);

/// Whether a solve, apart from its set-up and its inner solves, calls only those of PETSc's methods that reach our
/// arrays through accessors, and nothing of the user's.
bool runs_only_known_code(KSP ksp, Vec b, Vec x);
/// The same for its iterations alone.
bool iterates_by_known_code(KSP ksp, Vec b, Vec x);
/// Whether the solve has hooks, observers, or a matrix or preconditioner of the program's own.
bool may_call_program(KSP ksp);

/// Whether a solve has monitors, or views anything but its reason and the KSP.
bool shows_more_than_outcome(KSP ksp);
/// Whether KSPSolve() changes the system or the guess before it runs the method.
bool changes_system(KSP ksp);

}  // namespace cudamanaged
