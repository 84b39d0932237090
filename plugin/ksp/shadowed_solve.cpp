// KSPSolve() with its vectors on the device, for those that would otherwise cross the bus at every iteration, and
// with no wait that only code outside the solve needs.
#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include <optional>

#include "exec/operation.hpp"
#include "exec/solve_scope.hpp"
#include "ksp/register.hpp"
#include "pc/known_code.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/logging.hpp"

namespace cudamanaged {
namespace {

bool wants_shadow(Vec vec) {
  const VecState* const state = vec ? VecState::find(vec) : nullptr;
  return state && state->view().storage && state->storage().buffer.wants_shadow();
}

void shadow_vectors(SolveScope& scope, KSP ksp, Vec b, Vec x) {
  const bool has_hooks = ksp->presolve || ksp->postsolve;
  if (wants_shadow(x) && may_call_program(ksp)) {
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
  std::optional<PutOffWaits> waits;
  if (ksp && existing_context()) {
    const PetscErrorCode code = guard("KSPSolve", [&] {
      Vec right_side = b ? b : ksp->vec_rhs;
      Vec solution = x ? x : ksp->vec_sol;
      waits.emplace(runs_only_known_code(ksp, right_side, solution));
      shadow_vectors(scope, ksp, right_side, solution);
    });
    if (code != PETSC_SUCCESS) return code;
  }
  const PetscErrorCode code = onward<Solve>(ksp, b, x);
  if (code != PETSC_SUCCESS) return code;
  return guard("KSPSolve", [&] {
    scope.end();
    if (waits) waits->end();
    if (is_outermost) warn_of_mixed_types(ksp);
  });
}

/// The set-up is outside the guard, for the same reason.
PetscErrorCode set_up(PC pc) {
  std::optional<PutOffWaits> waits;
  const PetscErrorCode code =
      PutOffWaits::active() && pc ? guard("PCSetUp", [&] { wait_if_set_up_is_due(pc, waits); }) : PETSC_SUCCESS;
  return code == PETSC_SUCCESS ? onward<PCSetUp>(pc) : code;
}

}  // namespace

void shadow_solves(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(PCSetUp, set_up));
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSolve, solve<KSPSolve>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSolveTranspose, solve<KSPSolveTranspose>));
}

}  // namespace cudamanaged
