// PCMatApply() on dense matrices of ours.
#include <petsc/private/pcimpl.h>

#include "ksp/register.hpp"
#include "mat/dense/operation.hpp"
#include "pc/preconditioners.hpp"
#include "supply/described.hpp"

namespace cudamanaged {
namespace {

/// False also for whatever PETSc would refuse.
bool suits(PC pc, Mat x, Mat y) {
  if (!pc || !pc->pmat || !x || !y || x == y || !is_our_dense(x) || !is_our_dense(y)) return false;
  const PetscInt rows = pc->pmat->rmap->n;
  const bool conforms = x->preallocated && y->preallocated && x->cmap->N == y->cmap->N && x->cmap->N > 0 &&
                        x->rmap->n == rows && y->rmap->n == rows && pc->pmat->cmap->n == rows;
  return on_all_ranks(comm_of(pc), conforms && !DenseArray::of(x).wants_host() && !DenseArray::of(y).wants_host());
}

/// Returns false, having applied nothing, if the preconditioner cannot be recorded.
bool apply_together(PC pc, Mat x, Mat y) {
  set_up_preconditioner(pc);
  call(PCSetUpOnBlocks(pc));
  constexpr const char* attached_as = "cudamanaged_described";
  if (!attached<Described>(pc, attached_as)) attach(pc, attached_as, std::make_unique<Described>());
  Described& described = *attached<Described>(pc, attached_as);
  described.prepare([&](const Reader& reader) { described.preconditioner = reader.preconditioner(pc, false); },
                    pc->pmat->rmap->n);
  if (!on_all_ranks(comm_of(pc), static_cast<bool>(described.preconditioner))) return false;
  call(PetscLogEventBegin(PC_MatApply, pc, x, y, nullptr));
  apply_to_columns("PCMatApply", described.binder(described.preconditioner), x, y, described.uses());
  call(PetscLogEventEnd(PC_MatApply, pc, x, y, nullptr));
  return true;
}

/// PETSc's call is outside the guard, so that an exception from a user's callback reaches the user.
PetscErrorCode apply(PC pc, Mat x, Mat y) {
  bool is_done = false;
  const PetscErrorCode code = guard("PCMatApply", [&] { is_done = suits(pc, x, y) && apply_together(pc, x, y); });
  return is_done || code != PETSC_SUCCESS ? code : onward<PCMatApply>(pc, x, y);
}

}  // namespace

void redirect_column_applications(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(PCMatApply, apply));
}

}  // namespace cudamanaged
