// gamg's first set-up makes many products whose sizes do not come again, and much of it runs on the host. So the pool
// keeps little of what it frees, and the report counts its costs under one name.
#include <petsc/private/pcimpl.h>

#include "exec/solve_log.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/marked_scope.hpp"

namespace cudamanaged {
namespace {

using InGamg = MarkedScope<struct InGamgTag>;

PetscErrorCode count_costs(int sign) {
  return guard("PCSetUp", [=] { solve_log().of_gamg.add(context().device->counters, sign); });
}

/// The set-up is outside the guards, so that an exception from a user's callback reaches the user.
PetscErrorCode set_up(PC pc) {
  if (!pc || pc->setupcalled || !existing_context() || InGamg::active() || !has_type(pc, PCGAMG))
    return onward<PCSetUp>(pc);
  if (const PetscErrorCode code = count_costs(-1); code != PETSC_SUCCESS) return code;
  const InGamg inside;
  const Pool::Frugal frugal(context().device->pool);
  const PetscErrorCode code = onward<PCSetUp>(pc);
  const PetscErrorCode counted = count_costs(1);
  return code == PETSC_SUCCESS ? counted : code;
}

}  // namespace

void watch_gamg_set_ups(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(PCSetUp, set_up));
}

}  // namespace cudamanaged
