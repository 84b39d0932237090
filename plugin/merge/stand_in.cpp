#include "merge/stand_in.hpp"
#include "exec/put_off_waits.hpp"
#include "intrusions/hidden_settings.hpp"
#include "intrusions/object_layout.hpp"
#include "ksp/method.hpp"
#include "ksp/system.hpp"
#include "merge/spectrum.hpp"
#include "pc/late_factorisations.hpp"
#include "petsc/callers.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

/// The types whose settings can all be copied, and what stands in for each.
constexpr std::pair<KSPType, KSPType> stand_ins[] = {{KSPCG, KSPFUSEDCG},
                                                     {KSPBCGS, KSPFUSEDBCGS},
                                                     {KSPGMRES, KSPFUSEDGMRES},
                                                     {KSPFGMRES, KSPFUSEDFGMRES},
                                                     {KSPMINRES, KSPFUSEDMINRES},
                                                     {KSPCGS, KSPCGS},
                                                     {KSPCR, KSPCR},
                                                     {KSPTFQMR, KSPTFQMR},
                                                     {KSPFBCGS, KSPFBCGS},
                                                     {KSPGROPPCG, KSPGROPPCG},
                                                     {KSPPIPECG, KSPPIPECG},
                                                     {KSPPIPECR, KSPPIPECR},
                                                     {KSPRICHARDSON, KSPRICHARDSON},
                                                     {KSPSTCG, KSPSTCG},
                                                     {KSPNASH, KSPNASH}};

bool has_trust_region(KSP ksp) { return has_type(ksp, KSPSTCG) || has_type(ksp, KSPNASH); }

KSPType stand_in_type(KSP ksp) {
  for (const auto& [plain, type] : stand_ins) {
    if (has_type(ksp, plain) || has_type(ksp, type)) return type;
  }
  return nullptr;
}

/// Whether each monitor needs no more than the count and the norm.
bool has_plain_monitors(KSP ksp) {
  return std::all_of(ksp->monitor, ksp->monitor + ksp->numbermonitors, [](auto monitor) {
    const auto is = [&](const char* name) { return reinterpret_cast<void*>(monitor) == petsc_symbol(name); };
    return is("KSPMonitorResidual") || is("KSPMonitorResidualShort");
  });
}

Described& operators_of(Mat shell) {
  Described* described = nullptr;
  call(MatShellGetContext(shell, static_cast<void*>(&described)));
  return *described;
}

void multiply(Mat shell, Vec x, Vec y) {
  Described& described = operators_of(shell);
  described.apply("MatMult", described.matrix, x, y);
}

void precondition(PC shell, Vec x, Vec y) {
  Described& described = operators_of(shell->mat);
  described.apply("PCApply", described.preconditioner, x, y);
}

}  // namespace

std::string StandIn::why_not_for(KSP ksp) {
  if (!stand_in_type(ksp)) return concat("the method ", object(ksp)->type_name, " runs on the ranks");
  if (const char* const why = Method::is_fused(ksp) ? Method::why_not_copied(ksp) : nullptr) return why;
  const bool is_richardson = has_type(ksp, KSPRICHARDSON);
  if ((!Method::is_fused(ksp) && !has_type(ksp, stand_in_type(ksp))) ||
      (is_richardson && (scales_itself(ksp) || ksp->pc->ops->applyrichardson)) ||
      (ksp->calc_sings && stand_in_type(ksp) != std::string_view(KSPFUSEDCG)) || ksp->err_hist ||
      ksp->pc_side == PC_SYMMETRIC || petsc_version::scales_diagonally(ksp->pc))
    return "the method has settings that only the ranks can follow";
  if (ksp->converged != KSPConvergedDefault && ksp->converged != KSPConvergedSkip)
    return "there is a custom convergence test";
  if (!has_plain_monitors(ksp)) return "a monitor may look at the solver";
  return has_programs_op(*ksp->vec_rhs->ops) || has_programs_op(*ksp->vec_sol->ops)
             ? "the program has replaced an operation of a Vec"
             : "";
}

void StandIn::create(const char* type, const LedVectors& vectors) {
  const PetscLayout layout = vectors.x->map;  // NOLINT(misc-misplaced-const)
  OwnedMat shell;
  call(MatCreateShell(group_->leaders(), layout->n, layout->n, layout->N, layout->N, &described_, shell.out()));
  call(MatShellSetVecType(shell, VECCUDAMANAGED));
  shell->ops->mult = entry<multiply>;
  own_ = {};
  call(KSPCreate(group_->leaders(), own_.out()));
  call(KSPSetType(own_, type));
  call(KSPSetOperators(own_, shell, shell));
  call(PCSetType(own_->pc, PCSHELL));
  call(PCShellSetApply(own_->pc, entry<precondition>));
  give_operators(own_, described_);
  own_->vec_rhs = OwnedVec::share(vectors.b).release();
  own_->vec_sol = OwnedVec::share(vectors.x).release();
  type_ = type;
}

void StandIn::copy_settings(KSP ksp) {
  KSP own = own_;
  for (const auto real : {&_p_KSP::rtol, &_p_KSP::abstol, &_p_KSP::divtol}) own->*real = ksp->*real;
  for (const auto count : {&_p_KSP::max_it, &_p_KSP::min_it, &_p_KSP::chknorm}) own->*count = ksp->*count;
  for (const auto flag : {&_p_KSP::guess_zero, &_p_KSP::lagnorm, &_p_KSP::converged_neg_curve}) own->*flag = ksp->*flag;
  call(KSPSetPCSide(own, ksp->pc_side));
  call(KSPSetNormType(own, ksp->normtype));
  void* test = nullptr;
  call(KSPConvergedDefaultCreate(&test));
  call(KSPSetConvergenceTest(own, ksp->converged, test, KSPConvergedDefaultDestroy));
  if (ksp->converged == KSPConvergedDefault) {
    auto& copy = *static_cast<KSPConvergedDefaultCtx*>(test) = *static_cast<const KSPConvergedDefaultCtx*>(ksp->cnvP);
    copy.work = nullptr;
  }
  if (Method::is_fused(ksp)) Method::of(ksp).copy_settings(ksp, own);
  if (has_type(ksp, KSPRICHARDSON)) call(KSPRichardsonSetScale(own, richardson_scale(ksp)));
  if (has_trust_region(ksp)) trust_region_of(own) = trust_region_of(ksp);
  // The set-up makes room for an eigenvalue an iteration.
  if (ksp->calc_sings) own->setupstage = KSP_SETUP_NEW;
  own->calc_sings = ksp->calc_sings;

  history_.resize(ksp->res_hist ? ksp->res_hist_max - std::min(ksp->res_hist_len, ksp->res_hist_max) : 0);
  own->res_hist = history_.empty() ? nullptr : history_.data();
  own->res_hist_max = static_cast<decltype(own->res_hist_max)>(history_.size());
  own->res_hist_len = 0;
  const auto note = [](KSP, PetscInt iteration, PetscReal norm, void* calls) {
    return guard(nullptr, [&] { static_cast<std::vector<MonitorCall>*>(calls)->push_back({iteration, norm}); });
  };
  call(KSPMonitorCancel(own));
  if (ksp->numbermonitors > 0) call(KSPMonitorSet(own, note, &monitor_calls_, nullptr));
}

StandIn::Outcome StandIn::run(KSP ksp, const LedVectors& vectors) {
  if (!own_ || type_ != stand_in_type(ksp) || own_->vec_sol != vectors.x.get()) create(stand_in_type(ksp), vectors);
  KSP own = own_;
  copy_settings(ksp);
  own->pc->failedreason = PC_NOERROR;
  call(KSPSetUp(own));
  const PutOffWaits waits(true);
  if (own->guess_zero) call(VecSet(own->vec_sol, 0));
  const PetscErrorCode code = own->ops->solve(own);
  described_.raise_refusal();
  call(code);
  waits.end();
  history_.resize(own->res_hist_len);
  if (own->calc_sings) eigenvalues_ = spectrum_of(own);
  return {own->reason, own->its,  own->rnorm,
          own->rnorm0, own->ttol, has_trust_region(own) ? trust_region_of(own) : TrustRegion{}};
}

void StandIn::solve(KSP ksp, const LedVectors& vectors, PetscInt first_to_monitor) {
  vectors.send(ksp->vec_rhs, vectors.b);
  if (!ksp->guess_zero) vectors.send(ksp->vec_sol, vectors.x);
  if (group_->is_one_of_several()) group_->agree();
  Outcome outcome;
  monitor_calls_.clear();
  described_.while_device_works = LateFactorisations::make_up;
  group_->on_leader([&] { outcome = run(ksp, vectors); });
  LateFactorisations::make_up();
  group_->agree();
  vectors.receive(vectors.x, ksp->vec_sol);
  group_->agree();

  group_->broadcast(&outcome);
  if (ksp->res_hist) group_->broadcast(history_);
  if (ksp->numbermonitors > 0) group_->broadcast(monitor_calls_);
  for (std::size_t k = 0; ksp->res_hist && k < history_.size(); ++k) call(KSPLogResidualHistory(ksp, history_[k]));
  for (const MonitorCall& each : monitor_calls_) {
    if (each.iteration >= first_to_monitor) call(KSPMonitor(ksp, ksp->its = each.iteration, ksp->rnorm = each.norm));
  }
  if (ksp->calc_sings) group_->broadcast(eigenvalues_);
  if (ksp->calc_sings) give_spectrum(ksp, eigenvalues_);
  if (has_trust_region(ksp)) trust_region_of(ksp) = outcome.region;
  ksp->reason = outcome.reason;
  ksp->its = outcome.iterations;
  ksp->rnorm = outcome.norm;
  ksp->rnorm0 = outcome.first_norm;
  ksp->ttol = outcome.tolerance;
  if (outcome.reason == KSP_DIVERGED_PC_FAILED) ksp->pc->failedreason = PC_SUBPC_ERROR;
}

}  // namespace cudamanaged
