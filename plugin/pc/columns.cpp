// PCMatApply() on dense matrices of ours.
#include <petsc/private/pcimpl.h>

#include "mat/dense/operation.hpp"
#include "pc/preconditioners.hpp"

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
  Vec in = nullptr;
  Vec out = nullptr;
  call(MatDenseGetColumnVecRead(x, 0, &in));
  call(MatDenseGetColumnVecWrite(y, 0, &out));
  const std::unique_ptr<Recordable> recordable =
      on_all_ranks(comm_of(pc), !pc->failedreason) ? recordable_preconditioner({pc, false, in, out}) : nullptr;
  call(MatDenseRestoreColumnVecWrite(y, 0, &out));
  call(MatDenseRestoreColumnVecRead(x, 0, &in));
  if (!on_all_ranks(comm_of(pc), recordable != nullptr)) return false;
  call(PetscLogEventBegin(PC_MatApply, pc, x, y, nullptr));
  apply_to_columns("PCMatApply", *recordable, x, y);
  call(PetscLogEventEnd(PC_MatApply, pc, x, y, nullptr));
  return true;
}

/// PETSc's call is outside the guard, so that an exception from a user's callback reaches the user.
PetscErrorCode apply(PC pc, Mat x, Mat y) {
  bool is_done = false;
  const PetscErrorCode code = guard("PCMatApply", [&] { is_done = suits(pc, x, y) && apply_together(pc, x, y); });
  return is_done || code != PETSC_SUCCESS ? code : PCMatApply(pc, x, y);
}

}  // namespace

void redirect_column_applications(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(PCMatApply, apply, Callers::all));
}

}  // namespace cudamanaged
