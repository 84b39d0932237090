#pragma once

#include <petscts.h>

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

void register_cg();
void register_bcgs();
void register_gmres();
void register_minres();
void register_chebyshev();

/// Has one of PETSc's Chebyshev solvers start its eigenvalue estimates from noise that a kernel makes.
void estimate_on_device(KSP chebyshev);
/// After a solve, says once if it mixed one of our types with a host type.
void warn_of_mixed_types(KSP ksp);

/// Gives KeptPointers to PETSc's solvers that use an array after they have restored it.
void watch_pointer_keepers();
/// Gives KeptPointers to each step of one registered time stepper.
void watch_pointer_keeping_stepper(TSType type);

/// Gives each KSPSolve() a SolveScope.
void shadow_solves(Redirections& redirections);
/// Keeps KSPMatSolve() on the device, and has a fused solver take its columns together.
void redirect_column_solves(Redirections& redirections);
/// Has PCMatApply() give all the columns of a dense matrix of ours to a described preconditioner at once.
void redirect_column_applications(Redirections& redirections);

/// A fused Chebyshev answers to its parent's name, so KSPSetType() cannot see that `chebyshev` is a change.
void let_chebyshev_be_left(Redirections& redirections);

}  // namespace cudamanaged
