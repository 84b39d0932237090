// KSPSolve() with its vectors on the device, for those that would otherwise cross the bus at every iteration.
#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include <algorithm>

#include "exec/operation.hpp"
#include "exec/solve_scope.hpp"
#include "ksp/register.hpp"
#include "petsc/logging.hpp"

namespace cudamanaged {
namespace {

template <class Function>
bool is_users(Function function) {
  return function && !is_exported_by_petsc(reinterpret_cast<const void*>(function));
}

/// The user's monitor may read the solution through their own pointer, and their hooks may write either Vec.
bool has_users_observer(KSP ksp) {
  const bool usual_test = ksp->converged == KSPConvergedDefault || ksp->converged == KSPConvergedSkip;
  return (!usual_test && is_users(ksp->converged)) || ksp->numberreasonviews > 0 ||
         std::any_of(ksp->monitor, ksp->monitor + ksp->numbermonitors, [](auto monitor) { return is_users(monitor); });
}

bool wants_shadow(Vec vec) {
  const VecState* const state = vec ? VecState::find(vec) : nullptr;
  return state && state->view().storage && state->storage().buffer.wants_shadow();
}

void shadow_vectors(SolveScope& scope, KSP ksp, Vec b, Vec x) {
  const bool has_hooks = ksp->presolve || ksp->postsolve;
  if (wants_shadow(x) && (has_hooks || has_users_observer(ksp))) {
    inform(ksp, "The solution stays across the bus, where a callback of the user's may look for it");
  } else {
    scope.shadow(x);
  }
  const bool shares_array =
      wants_shadow(b) && wants_shadow(x) && &VecState::of(b).storage() == &VecState::of(x).storage();
  if (!has_hooks && !shares_array) scope.shadow(b);

  Mat matrix = ksp->pc ? ksp->pc->mat : nullptr;
  if (!matrix) return;
  for (MatNullSpace space : {matrix->nullsp, matrix->transnullsp}) {
    for (PetscInt k = 0; space && k < space->n; ++k) scope.shadow(space->vecs[k]);
  }
}

/// The solve is outside the guards, so that an exception from a user's callback reaches the user.
template <PetscErrorCode (*Solve)(KSP, Vec, Vec)>
PetscErrorCode solve(KSP ksp, Vec b, Vec x) {
  const bool is_outermost = !SolveScope::active();
  const HostPreference none(false);
  SolveScope scope;
  if (ksp && existing_context()) {
    const PetscErrorCode code =
        guard("KSPSolve", [&] { shadow_vectors(scope, ksp, b ? b : ksp->vec_rhs, x ? x : ksp->vec_sol); });
    if (code != PETSC_SUCCESS) return code;
  }
  const PetscErrorCode code = Solve(ksp, b, x);
  if (code != PETSC_SUCCESS) return code;
  return guard("KSPSolve", [&] {
    scope.end();
    if (is_outermost) warn_of_mixed_types(ksp);
  });
}

}  // namespace

void shadow_solves(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSolve, solve<KSPSolve>, Callers::all));
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSolveTranspose, solve<KSPSolveTranspose>, Callers::all));
}

}  // namespace cudamanaged
