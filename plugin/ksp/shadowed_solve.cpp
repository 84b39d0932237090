// KSPSolve() with its vectors on the device, for those that would otherwise cross the bus at every iteration, and
// with no wait that only code outside the solve needs.
#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include <optional>

#include "exec/operation.hpp"
#include "exec/solve_log.hpp"
#include "exec/solve_scope.hpp"
#include "ksp/register.hpp"
#include "ksp/running_solve.hpp"
#include "pc/known_code.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/logging.hpp"
#include "vec/type.hpp"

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

bool share_entries(Vec a, Vec b) {
  const VecState* const first = VecState::find(a);
  const VecState* const second = VecState::find(b);
  if (!first || !second || !first->view().storage || !second->view().storage) return false;
  const Buffer &one = first->storage().buffer, &other = second->storage().buffer;
  return std::less()(one.origin(), other.origin() + other.bytes()) &&
         std::less()(other.origin(), one.origin() + one.bytes());
}

/// For arrays on the program's heap, and those that it has a pointer to. Those that share entries with the solution
/// stay.
void bring_vectors_to_device(SolveScope& scope, KSP ksp, Vec b, Vec x) {
  std::vector<Vec> constants = leaves_of(b);
  Mat matrix = ksp->pc ? ksp->pc->mat : nullptr;
  for (MatNullSpace space : {matrix ? matrix->nullsp : nullptr, matrix ? matrix->transnullsp : nullptr}) {
    for (PetscInt k = 0; space && k < space->n; ++k) {
      const std::vector<Vec> parts = leaves_of(space->vecs[k]);
      constants.insert(constants.end(), parts.begin(), parts.end());
    }
  }
  const std::vector<Vec> solution = leaves_of(x);
  for (Vec part : solution) {
    if (std::any_of(constants.begin(), constants.end(), [&](Vec other) { return share_entries(part, other); })) return;
  }
  for (Vec part : solution) scope.bring_to_device(part, false);
  for (Vec part : constants) scope.bring_to_device(part, !changes_system(ksp));
}

struct Running : RunningSolve<Running> {
  explicit Running(KSP solver) : RunningSolve(solver) {}

  std::optional<PutOffWaits> waits;
};

/// The set-up, which may have run the program's code, is over.
void before_iterating(PC pc, KSP ksp) {
  call(onward<PCPreSolve>(pc, ksp));
  Running* const running = Running::of(ksp);
  if (!running || !running->waits || PutOffWaits::active()) return;
  if (!ksp->postsolve && iterates_by_known_code(ksp, ksp->vec_rhs, ksp->vec_sol))
    return void(running->waits.emplace(true));
  const VecState* const solution = VecState::find(ksp->vec_sol);
  if (!running->outer && solution && solution->storage().buffer.crosses_for_each_visit() && may_call_program(ksp)) {
    solve_log().advice.insert(
        "a solution is copied at each iteration, because a monitor, test or shell of the program's may look at its "
        "array");
  }
}

/// The solve is outside the guards, so that an exception from a user's callback reaches the user.
template <PetscErrorCode (*Solve)(KSP, Vec, Vec)>
PetscErrorCode solve(KSP ksp, Vec b, Vec x) {
  const bool is_outermost = !SolveScope::active();
  const HostPreference none(false);
  SolveScope scope;
  Running running(ksp);
  std::optional<PutOffWaits>& waits = running.waits;
  if (ksp && existing_context()) {
    const PetscErrorCode code = guard("KSPSolve", [&] {
      Vec right_side = b ? b : ksp->vec_rhs;
      Vec solution = x ? x : ksp->vec_sol;
      waits.emplace(runs_only_known_code(ksp, right_side, solution));
      shadow_vectors(scope, ksp, right_side, solution);
      bring_vectors_to_device(scope, ksp, right_side, solution);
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
  const PetscErrorCode code = guard("PCSetUp", [&] {
    if (PutOffWaits::active() && pc) wait_if_set_up_is_due(pc, waits);
  });
  return code == PETSC_SUCCESS ? onward<PCSetUp>(pc) : code;
}

}  // namespace

void shadow_solves(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(PCSetUp, set_up));
  redirections.push_back(CUDAMANAGED_REDIRECTION(PCPreSolve, entry<before_iterating>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSolve, solve<KSPSolve>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSolveTranspose, solve<KSPSolveTranspose>));
}

}  // namespace cudamanaged
