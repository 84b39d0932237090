// KSPSolve() calls PCPreSolve() once all is set up. The KSP's method is exchanged there, for that one call.
#include "merge/solves.hpp"
#include "direct/taken_factor.hpp"
#include "direct/taking.hpp"
#include "exec/sharing.hpp"
#include "exec/solve_log.hpp"
#include "fastest/safety_net.hpp"
#include "ksp/running_solve.hpp"
#include "mat/storage/identity.hpp"
#include "merge/merged_solver.hpp"
#include "merge/spectrum.hpp"
#include "pc/known_code.hpp"
#include "pc/late_factorisations.hpp"
#include "petsc/logging.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"
#include "vec/type.hpp"

namespace cudamanaged {

namespace {

using Way = MergedSolver::Way;

struct Call : RunningSolve<Call> {
  explicit Call(KSP solver) : RunningSolve(solver) {}
  ~Call() {
    if (own_solve) ksp->ops->solve = own_solve;
    if (!outer) is_setting_up_merged_solve = false;
  }

  Replacement::Watch replacements;
  bool is_iterating = false, may_merge = false;
  MergedSolver::Solve own_solve = nullptr;  ///< Set while the KSP has ours.
};

void log(KSP ksp, bool is_inner, const MergedSolver::Verdict& verdict) {
  SolveLog& all = solve_log();
  if (is_inner) return void(all.inner += verdict.way == Way::whole ? 1 : 0);
  ++(verdict.way == Way::whole ? all.whole : verdict.way == Way::on_cpu ? all.on_cpu : all.preconditioner_only);
  all.has_led = all.has_led || (rank_in(comm_of(ksp)) == 0 && size_of(comm_of(ksp)) > 1);
  if (verdict.way == Way::whole) return inform(ksp, "The solve is merged");
  const std::string prefix = object(ksp)->prefix ? concat(" (", object(ksp)->prefix, ")") : "";
  const std::string text =
      concat(object(ksp)->type_name, " with ", object(ksp->pc)->type_name, prefix,
             verdict.way == Way::on_cpu ? ", on the CPU because " : ", preconditioner only because ", verdict.reason);
  ++all.not_whole[text];
  inform(ksp, text);
}

/// For an outermost solve that the ranks run themselves.
void end_set_up() {
  is_setting_up_merged_solve = false;
  LateFactorisations::make_up();
}

/// Marks the time in which the ranks run the KSP's own method. A solve inside the reading is part of a set-up.
PetscErrorCode iterate_on_ranks(KSP ksp) {
  Call& running = *Call::innermost();
  running.is_iterating = true;
  const PetscErrorCode code = running.outer ? PETSC_SUCCESS : guard("KSPSolve", end_set_up);
  return code == PETSC_SUCCESS ? ksp->ops->solve(ksp) : code;
}

PetscErrorCode solve_our_way(KSP ksp) {
  Call& running = *Call::innermost();
  ksp->ops->solve = std::exchange(running.own_solve, nullptr);
  const bool is_inner = running.outer != nullptr;
  MergedSolver* solver = nullptr;
  MergedSolver::Verdict verdict{};
  bool has_net = false;
  PetscErrorCode code = guard("KSPSolve", [&] {
    if (running.may_merge) solver = &MergedSolver::of(ksp);
    has_net = !is_inner && may_change_method();
  });
  const auto solve = [&] {
    running.is_iterating = false;
    return solver ? solver->solve(iterate_on_ranks, is_inner, verdict) : iterate_on_ranks(ksp);
  };
  if (code == PETSC_SUCCESS) code = has_net ? solve_with_safety_net(ksp, running.replacements, solve) : solve();
  return code == PETSC_SUCCESS && solver ? guard("KSPSolve", [&] { log(ksp, is_inner, verdict); }) : code;
}

bool has_host_array(Vec vec) { return is_standard(vec) || VecState::find(vec) || has_type(vec, VECNEST); }

bool is_set_up_on_gpu(PC pc) {
  Mat factor = nullptr;
  if (has_type(pc, PCLU) || has_type(pc, PCCHOLESKY)) call(PCFactorGetMatrix(pc, &factor));
  const TakenFactor* const taken = factor ? TakenFactor::of(factor) : nullptr;
  return has_type(pc, PCFUSEDAMG) || Replacement::standing_in_for(pc) || (taken && taken->is_on_gpu());
}

/// Null if the solve is to be looked at, and otherwise why not. It is empty for one that is no business of ours.
const char* why_passed_over(const Call& running) {
  KSP ksp = running.ksp;
  Mat matrix = ksp->pc->pmat;
  const int ranks = size_of(comm_of(ksp));
  if (!switch_is_on() || merge_request() == MergeRequest::never || is_ours(matrix) || is_ours(ksp->pc->mat)) return "";
  if (!merges_ranks() && (ranks > 1 || !is_standard(ksp->vec_sol) || !is_standard(ksp->vec_rhs))) return "";
  if (!merges_ranks() && !has_type(matrix, MATSEQSBAIJ) && !has_type(matrix, MATMPISBAIJ)) return "";
  if (running.outer &&
      (!running.outer->is_iterating || ksp->max_it <= node::Krylov::most_iterations || (ranks == 1 && merges_ranks())))
    return "";
  if (!has_host_array(ksp->vec_sol) || !has_host_array(ksp->vec_rhs)) return "a Vec has another GPU type";
  if (matrix->rmap->N == 0 || matrix->rmap->N != matrix->cmap->N || ksp->pc->mat->rmap->N != ksp->pc->mat->cmap->N)
    return "the matrix is empty, or not square";
  if (merge_request() == MergeRequest::always || is_set_up_on_gpu(ksp->pc)) return nullptr;
  if (matrix->rmap->N < switch_min_rows(ranks)) return "it is small";
  return ranks == 1 && merges_ranks() ? "it is one rank's own, and others share the GPU" : nullptr;
}

void before_iterating(PC pc, KSP ksp) {
  call(onward<PCPreSolve>(pc, ksp));
  Call* const running = Call::of(ksp);
  if (!running || running->own_solve) return;
  running->is_iterating = true;
  forget_spectrum(ksp);
  const char* const why = why_passed_over(*running);
  running->may_merge = !why;
  if (!why || (!running->outer && may_change_method()))
    running->own_solve = std::exchange(ksp->ops->solve, solve_our_way);
  if (why && !running->outer) end_set_up();
  if (why && *why != 0) log(ksp, running->outer != nullptr, {Way::on_cpu, why});
}

template <PetscErrorCode (*Solve)(KSP, Vec, Vec)>
PetscErrorCode solve(KSP ksp, Vec b, Vec x) {
  const Call running(ksp);
  std::optional<LateFactorisations> late;
  const PetscErrorCode code = guard("KSPSolve", [&] {
    if (!ksp || running.outer) return;
    is_setting_up_merged_solve = size_of(comm_of(ksp)) > 1 && merges_ranks();
    if (MergedSolver::was_whole(ksp) && ksp->pc && !petsc_version::scales_diagonally(ksp)) late.emplace();
  });
  return code == PETSC_SUCCESS ? onward<Solve>(ksp, b, x) : code;
}

/// PETSc solves for each column, unless the method has a way of its own.
template <PetscErrorCode (*Solve)(KSP, Mat, Mat)>
PetscErrorCode solve_columns(KSP ksp, Mat b, Mat x) {
  bool takes_each = false;
  const PetscErrorCode code = guard("KSPMatSolve", [&] {
    takes_each = ksp && ksp->pc && ksp->pc->pmat && !is_ours(ksp->pc->pmat) && merges_ranks() &&
                 merge_request() == MergeRequest::always && has_type(ksp, KSPPREONLY) &&
                 !shows_more_than_outcome(ksp) && !ksp->convergedreasonviewer && !ksp->view;
  });
  if (code != PETSC_SUCCESS) return code;
  const auto restore = [own = takes_each ? std::exchange(ksp->ops->matsolve, nullptr) : nullptr](KSP changed) {
    changed->ops->matsolve = own;
  };
  const std::unique_ptr<_p_KSP, decltype(restore)> on_exit(takes_each ? ksp : nullptr, restore);
  const Call running(ksp);
  return onward<Solve>(ksp, b, x);
}

void reset(KSP ksp) {
  if (ksp) MergedSolver::reset(ksp);
  call(onward<KSPReset>(ksp));
}

}  // namespace

void merge_solves(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {CUDAMANAGED_REDIRECTION(KSPSolve, solve<KSPSolve>),
       CUDAMANAGED_REDIRECTION(KSPSolveTranspose, solve<KSPSolveTranspose>),
       CUDAMANAGED_REDIRECTION(KSPMatSolve, solve_columns<KSPMatSolve>),
       CUDAMANAGED_REDIRECTION(KSPMatSolveTranspose, solve_columns<KSPMatSolveTranspose>),
       CUDAMANAGED_REDIRECTION(PCPreSolve, entry<before_iterating>), CUDAMANAGED_REDIRECTION(KSPReset, entry<reset>)});
}

}  // namespace cudamanaged
