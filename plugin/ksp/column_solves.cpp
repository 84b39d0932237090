// KSPMatSolve(). PETSc's own takes the columns one by one, unless the type of KSP has a way of its own.
#include <petsc/private/pcimpl.h>

#include <optional>

#include "exec/put_off_waits.hpp"
#include "exec/solve_scope.hpp"
#include "ksp/krylov_method.hpp"
#include "ksp/register.hpp"
#include "mat/dense/type.hpp"
#include "mat/storage/identity.hpp"
#include "pc/known_code.hpp"

namespace cudamanaged {
namespace {

constexpr const char* name = "KSPMatSolve";

/// False for whatever PETSc would refuse or must first put in order, and where a callback may look at the matrices.
bool is_ordinary(KSP ksp, Mat b, Mat x) {
  if (!ksp || !b || !x || b == x || !ksp->pc || !ksp->pc->mat || !is_dense(b) || !is_dense(x)) return false;
  Mat matrix = ksp->pc->mat;
  const auto is_bound = [](Mat mat) { return !is_plain_dense(mat) && bound_to_host(mat); };  // A host type always is.
  if (!is_ours(matrix) || is_bound(matrix) || is_bound(b) || is_bound(x)) return false;
  if (has_users_observer(ksp) || ksp->presolve || ksp->postsolve) return false;
  const PetscInt rows = matrix->rmap->n;
  return on_all_ranks(comm_of(ksp), b->assembled && x->assembled && b->cmap->N == x->cmap->N &&
                                        b->cmap->n == x->cmap->n && b->rmap->n == rows && x->rmap->n == rows &&
                                        matrix->cmap->n == rows && fits_one_array(shape_of(b)));
}

/// The matrix, or a copy on the device of one whose columns would run on the host.
OwnedMat on_device(Mat mat, bool needs_values) {
  const bool is_on_host = is_our_dense(mat) ? DenseArray::of(mat).wants_host() : is_plain_dense(mat);
  if (on_all_ranks(comm_of(mat), !is_on_host)) return OwnedMat::share(mat);
  OwnedMat copy = create_dense_like(mat);
  if (needs_values) copy_dense(mat, copy, SAME_NONZERO_PATTERN);
  return copy;
}

/// Null unless nothing that KSPSolve() would do for each column stands in the way.
KrylovMethod* method_for_columns(KSP ksp, bool transposed, Mat b, Mat x) {
  if (!Method::is_fused(ksp) || size_of(comm_of(ksp)) > 1 || !is_our_dense(b) || !is_our_dense(x)) return nullptr;
  const bool projects_right_side = transposed ? ksp->pc->mat->nullsp : ksp->pc->mat->transnullsp;
  if (shows_more_than_outcome(ksp) || changes_system(ksp) || ksp->dmActive || projects_right_side || ksp->res_hist ||
      ksp->min_it > 0) {
    inform(ksp, "KSPMatSolve() takes the columns one by one, because the KSP has monitors, a history or other extras");
    return nullptr;
  }
  return dynamic_cast<KrylovMethod*>(&Method::of(ksp));
}

/// Returns false if the columns must be taken one by one after all.
bool solve_together(KrylovMethod& method, KSP ksp, bool transposed, Mat b, Mat x, bool is_outermost) {
  ksp->transpose_solve = transposed ? PETSC_TRUE : PETSC_FALSE;
  call(KSPSetUp(ksp));
  call(KSPSetUpOnBlocks(ksp));
  const PetscLogEvent event = transposed ? KSP_MatSolveTranspose : KSP_MatSolve;
  call(PetscLogEventBegin(event, ksp, b, x, nullptr));
  const PutOffWaits waits(runs_only_known_code(ksp, DenseArray::of(b).entries(), DenseArray::of(x).entries()));
  const bool has_solved = method.solve_columns(ksp, b, x);
  DenseArray::of(x).settle();
  waits.end();
  call(PetscLogEventEnd(event, ksp, b, x, nullptr));
  if (!has_solved) return false;
  call(PetscObjectStateIncrease(object(x)));
  if (ksp->view) {
    call(PetscViewerPushFormat(ksp->viewer, ksp->format));
    call(KSPView(ksp, ksp->viewer));
    call(PetscViewerPopFormat(ksp->viewer));
  }
  const bool is_error =
      ksp->errorifnotconverged && ksp->reason < 0 && (is_outermost || ksp->reason != KSP_DIVERGED_ITS);
  require(!is_error, Failure::not_converged, "KSPMatSolve() has not converged, reason ",
          KSPConvergedReasons[ksp->reason]);
  return true;
}

/// PETSc's solve is outside the guards, so that an exception from a user's callback reaches the user.
template <bool transposed>
PetscErrorCode solve(KSP ksp, Mat b, Mat x) {
  const auto petscs = transposed ? onward<KSPMatSolveTranspose> : onward<KSPMatSolve>;
  const bool is_outermost = !SolveScope::active();
  const HostPreference none(false);
  OwnedMat right_sides;
  OwnedMat solutions;
  SolveScope scope;
  bool has_solved = false;
  PetscErrorCode code = guard(name, [&] {
    if (!is_ordinary(ksp, b, x) || ksp->ops->matsolve) return;
    right_sides = on_device(b, true);
    solutions = on_device(x, !ksp->guess_zero);
    for (Mat mat : {right_sides.get(), solutions.get()}) {
      if (is_our_dense(mat)) scope.shadow(DenseArray::of(mat).entries());
    }
    KrylovMethod* const method = method_for_columns(ksp, transposed, right_sides, solutions);
    has_solved = method && solve_together(*method, ksp, transposed, right_sides, solutions, is_outermost);
  });
  if (code == PETSC_SUCCESS && !has_solved) code = solutions ? petscs(ksp, right_sides, solutions) : petscs(ksp, b, x);
  if (code != PETSC_SUCCESS) return code;
  return guard(name, [&] {
    scope.end();
    if (solutions && solutions.get() != x) copy_dense(solutions, x, SAME_NONZERO_PATTERN);
  });
}

}  // namespace

void redirect_column_solves(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPMatSolve, solve<false>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPMatSolveTranspose, solve<true>));
}

}  // namespace cudamanaged
