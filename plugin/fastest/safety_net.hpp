#pragma once

#include <petsc/private/kspimpl.h>
#include <functional>
#include "fastest/replacement.hpp"

namespace cudamanaged {

/// Runs an outermost KSP's method, so that a replaced multigrid costs it neither its convergence nor its accuracy.
/// `solve` runs the method once, and `watch` has lived since before the set-up.
PetscErrorCode solve_with_safety_net(KSP ksp, Replacement::Watch& watch, const std::function<PetscErrorCode()>& solve);

}  // namespace cudamanaged
