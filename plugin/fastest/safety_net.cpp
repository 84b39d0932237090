#include "fastest/safety_net.hpp"
#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include "intrusions/hidden_settings.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

constexpr const char* marked_as = "cudamanaged_has_replacement";

/// A solve that has not converged by then must show good progress to go on.
constexpr PetscInt iterations_on_trust = 200;

/// Whether the method's other results, such as eigenvalues or the length of a step, must come from one run.
bool must_start_over(KSP ksp) {
  PetscBool has_region = PETSC_FALSE;
  call(PetscObjectTypeCompareAny(object(ksp), &has_region, KSPSTCG, KSPNASH, KSPGLTR, KSPQCG, ""));
  return ksp->calc_sings || has_region ||
         ((has_type(ksp, KSPCG) || has_type(ksp, KSPFUSEDCG)) && has_other_variant(ksp));
}

class SafetyNet {
 public:
  explicit SafetyNet(KSP ksp) : starts_over(must_start_over(ksp)), ksp_(ksp), history_length_(ksp->res_hist_len) {
    if (ksp->guess_zero) return;
    call(VecDuplicate(ksp->vec_sol, guess_.out()));
    call(VecCopy(ksp->vec_sol, guess_));
  }

  /// One run, after which the KSP has the user's settings again.
  PetscErrorCode run(const std::function<PetscErrorCode()>& solve, PetscInt most_iterations, bool raises_errors) const {
    const Settings own(ksp_);
    ksp_->max_it = most_iterations;
    if (!raises_errors) ksp_->errorifnotconverged = PETSC_FALSE;
    return solve();
  }

  /// Carries on from the solution so far, until the method's own norm is down to `goal`. Monitors do not see it.
  PetscErrorCode carry_on(const std::function<PetscErrorCode()>& solve, PetscReal goal,
                          PetscInt most_iterations) const {
    const Settings own(ksp_);
    if (starts_over) most_iterations += ksp_->its;
    if (const PetscErrorCode code = starts_over ? guard("KSPSolve", [&] { rewind(); }) : PETSC_SUCCESS) return code;
    const PetscInt so_far = ksp_->its;
    ksp_->rtol = 0;
    ksp_->abstol = goal;
    if (!starts_over) ksp_->guess_zero = PETSC_FALSE;
    ksp_->numbermonitors = 0;
    ksp_->reason = KSP_CONVERGED_ITERATING;
    if (ksp_->res_hist_len > history_length_) --ksp_->res_hist_len;  // The next run starts with that norm.
    const PetscErrorCode code = run(solve, most_iterations, false);
    ksp_->its += so_far;
    return code;
  }

  void rewind() const {
    ksp_->reason = KSP_CONVERGED_ITERATING;
    ksp_->its = 0;
    ksp_->res_hist_len = history_length_;
    ksp_->pc->failedreason = PC_NOERROR;
    call(guess_ ? VecCopy(guess_, ksp_->vec_sol) : VecSet(ksp_->vec_sol, 0));
  }

  /// The true residual's norm, over what the tolerances ask for.
  PetscReal excess() const {
    OwnedVec residual;
    PetscReal norm = 0;
    PetscReal right_side = 0;
    call(VecDuplicate(ksp_->vec_rhs, residual.out()));
    call(KSP_MatMult(ksp_, ksp_->pc->mat, ksp_->vec_sol, residual));
    call(VecAXPY(residual, -1, ksp_->vec_rhs));
    call(VecNorm(residual, NORM_2, &norm));
    call(VecNorm(ksp_->vec_rhs, NORM_2, &right_side));
    const PetscReal goal = std::max(ksp_->rtol * right_side, ksp_->abstol);
    return right_side > 0 && goal > 0 ? norm / goal : 0;
  }

  const bool starts_over;

 private:
  /// Restores what a run changes.
  struct Settings {
    explicit Settings(KSP solver) : ksp(solver) {}
    ~Settings() {
      std::tie(ksp->rtol, ksp->abstol, ksp->max_it, ksp->guess_zero, ksp->errorifnotconverged, ksp->numbermonitors) =
          values;
    }
    Settings(const Settings&) = delete;
    Settings& operator=(const Settings&) = delete;

    KSP ksp;
    std::tuple<PetscReal, PetscReal, PetscInt, PetscBool, PetscBool, PetscInt> values{
        ksp->rtol, ksp->abstol, ksp->max_it, ksp->guess_zero, ksp->errorifnotconverged, ksp->numbermonitors};
  };

  KSP ksp_;
  OwnedVec guess_;
  decltype(_p_KSP::res_hist_len) history_length_;
};

bool has_met_tolerance(KSP ksp) { return ksp->reason == KSP_CONVERGED_RTOL || ksp->reason == KSP_CONVERGED_ATOL; }

/// The norm of a preconditioned residual means something else with each preconditioner, so the true one is checked.
PetscErrorCode reach_true_tolerance(KSP ksp, const SafetyNet& net, const std::function<PetscErrorCode()>& solve) {
  PetscReal excess = 0;
  OwnedVec before;
  PetscErrorCode code = guard("KSPSolve", [&] {
    excess = net.excess();
    if (excess > 2) call(VecDuplicate(ksp->vec_sol, before.out()));
    if (excess > 2) call(VecCopy(ksp->vec_sol, before));
  });
  if (code != PETSC_SUCCESS || !before || ksp->its >= ksp->max_it) return code;
  const auto outcome = std::tuple(ksp->reason, ksp->rnorm0, ksp->ttol);
  const auto progress = std::tuple(ksp->its, ksp->rnorm, ksp->res_hist_len);
  code = net.carry_on(solve, ksp->rnorm / excess, std::min(ksp->its + 2, ksp->max_it - ksp->its));
  if (code == PETSC_SUCCESS && net.starts_over && !has_met_tolerance(ksp))
    code = net.carry_on(solve, std::get<2>(outcome), ksp->max_it - ksp->its);
  std::tie(ksp->reason, ksp->rnorm0, ksp->ttol) = outcome;
  ksp->pc->failedreason = PC_NOERROR;
  if (code != PETSC_SUCCESS) return code;
  return guard("KSPSolve", [&] {
    if (net.starts_over || net.excess() < excess) return;
    std::tie(ksp->its, ksp->rnorm, ksp->res_hist_len) = progress;
    call(VecCopy(before, ksp->vec_sol));
  });
}

}  // namespace

PetscErrorCode solve_with_safety_net(KSP ksp, Replacement::Watch& watch, const std::function<PetscErrorCode()>& solve) {
  std::optional<SafetyNet> net;
  bool is_known = false;  // Some inner solvers are set up only as they are applied.
  PetscErrorCode code = guard("KSPSolve", [&] {
    net.emplace(ksp);
    is_known = Replacement::standing_in_for(ksp->pc) || watch.has_seen_any() || attached<bool>(ksp, marked_as);
  });
  if (code != PETSC_SUCCESS || !net) return code;
  const bool tests_norm = ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE;
  const PetscInt trusted = is_known && tests_norm ? std::min(ksp->max_it, iterations_on_trust) : ksp->max_it;
  code = net->run(solve, trusted, false);
  if (code != PETSC_SUCCESS) return code;

  // It may go on if a few times as many iterations would do.
  const bool was_stopped = ksp->reason == KSP_DIVERGED_ITS && trusted < ksp->max_it;
  const bool is_on_its_way =
      ksp->rnorm0 > 0 && ksp->rnorm / ksp->rnorm0 < std::pow(ksp->ttol / ksp->rnorm0, PetscReal(0.25));
  if (was_stopped && is_on_its_way && watch.has_seen_any()) {
    const auto limits = std::tuple(ksp->rnorm0, ksp->ttol);
    code = net->carry_on(solve, ksp->ttol, std::min(ksp->max_it - trusted, 5 * trusted));
    std::tie(ksp->rnorm0, ksp->ttol) = limits;
    if (code != PETSC_SUCCESS) return code;
    if (has_met_tolerance(ksp)) ksp->reason = ksp->rnorm < ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
  }

  const bool is_replaced = watch.has_seen_any();
  const bool repeats = is_replaced ? ksp->reason < 0 || ksp->reason == KSP_CONVERGED_ITS : was_stopped;
  code = guard("KSPSolve", [&] {
    if (is_replaced && !repeats) attach(ksp, marked_as, std::make_unique<bool>(true));
    if (!repeats) return;
    call(PetscObjectCompose(object(ksp), marked_as, nullptr));
    watch.give_all_back(ksp->reason == KSP_CONVERGED_ITS
                            ? "the solve has no tolerance to hold it to"
                            : concat("the solve ended with ", KSPConvergedReasons[ksp->reason]));
    net->rewind();
  });
  if (code != PETSC_SUCCESS) return code;
  if (repeats) return net->run(solve, ksp->max_it, true);
  return is_replaced && tests_norm && has_met_tolerance(ksp) ? reach_true_tolerance(ksp, *net, solve) : PETSC_SUCCESS;
}

}  // namespace cudamanaged
