// With Jacobi, the iteration that has k vectors in the basis moves the matrix and 2 k + 6 words a row.
#include <algorithm>

#include "intrusions/composed_functions.hpp"
#include "kernels/krylov/gmres_steps.hpp"
#include "ksp/iteration.hpp"
#include "ksp/method.hpp"
#include "ksp/register.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

using gmres::Table;

class Gmres final : public Method {
 public:
  static void construct(KSP ksp) {
    install(ksp, KSPGMRES, std::make_unique<Gmres>());
    listen<&Gmres::happy_tolerance_>(ksp, function_name::gmres_happy_tolerance);
    listen<&Gmres::breakdown_tolerance_>(ksp, function_name::gmres_breakdown_tolerance);
  }

 private:
  /// The parent has setters for these tolerances, but no getters.
  template <PetscReal Gmres::* Tolerance>
  static void listen(KSP ksp, const char* name) {
    static PetscErrorCode (*parents)(KSP, PetscReal) = nullptr;
    parents = composed<decltype(parents)>(ksp, name);
    PetscErrorCode (*const ours)(KSP, PetscReal) = [](KSP solver, PetscReal value) {
      return guard("KSPGMRESSetTolerance", [&] {
        call(parents(solver, value));
        of<Gmres>(solver).*Tolerance = value >= 0 ? value : Gmres().*Tolerance;
      });
    };
    call(PetscObjectComposeFunction(object(ksp), name, ours));
  }

  const char* unsupported(KSP ksp) override {
    if (ksp->pc_side == PC_SYMMETRIC) return "the preconditioner is applied symmetrically";
    if (!petsc_version::uses_plain_gram_schmidt(ksp))
      return "the orthogonalisation is not classical Gram-Schmidt without refinement";
    const bool plots = std::any_of(ksp->monitor, ksp->monitor + ksp->numbermonitors,
                                   [](auto monitor) { return monitor == KSPGMRESMonitorKrylov; });
    return plots ? "the Krylov vectors are plotted" : nullptr;
  }

  bool needs_parent_set_up() const override { return false; }

  void release() override {
    graphs_ = {};
    basis_.clear();
    work_ = {};
    built_ = {};
    device_table_ = {};
  }

  void build_solution(KSP ksp, Vec into, Vec* result) override {
    if (!into && !built_) call(VecDuplicate(ksp->vec_sol, built_.out()));
    Vec target = into ? into : built_.get();
    Method::build_solution(ksp, target, result);
    add_correction(ksp, target);
  }

  /// Solves the least-squares problem so far, and adds its combination of the basis to x.
  void add_correction(KSP ksp, Vec x) {
    const int count = state_.columns;
    if (count == 0) return;
    const Table table{host_table_.data()};
    std::vector<Scalar> y(count);
    for (int k = 0; k < count; ++k) y[k] = table.column(k)[Table::right_side];
    std::vector<PetscScalar> weights(count);
    for (int k = count - 1; k >= 0; --k) {
      const Scalar* const h = table.column(k) + Table::hessenberg;
      if (is_zero(h[k])) {
        ksp->reason = KSP_DIVERGED_BREAKDOWN;
        return;
      }
      y[k] /= h[k];
      for (int j = 0; j < k; ++j) y[j] -= h[j] * y[k];
      weights[k] = to_petsc(y[k] * table.column(k)[Table::scale]);
    }
    std::vector<Vec> vectors(basis_.begin(), basis_.begin() + count);
    if (ksp->pc_side == PC_LEFT) return call(VecMAXPY(x, count, weights.data(), vectors.data()));
    // The first work vector may hold the next product's input.
    OwnedVec sum;
    call(VecDuplicate(x, sum.out()));
    call(VecMAXPBY(sum, count, weights.data(), 0, vectors.data()));
    call(KSP_PCApply(ksp, sum, work_[1]));
    call(VecAXPY(x, 1, work_[1]));
  }

  void grow_basis(KSP ksp, int size) {
    while (static_cast<int>(basis_.size()) < size) call(VecDuplicate(ksp->vec_sol, basis_.emplace_back().out()));
  }

  /// The iteration that adds basis vector k + 1.
  void iterate(Iteration& run, int k, bool scales_on_right) {
    const bool folded = run.folds_preconditioner();
    const bool on_right = run.ksp->pc_side == PC_RIGHT;
    Vec w = basis_[k + 1];
    if (on_right && !folded) run.precondition(basis_[k], work_[0]);
    run.product(state_, scales_on_right || (on_right && !folded) ? work_[0] : basis_[k],
                folded || on_right ? nullptr : work_[0].get(), {writes(w), reads(on_right ? nullptr : run.diagonal)}, 2,
                [&](const Arrays& a) { return gmres::Expand{{}, run.size, a[0], a[1]}; });

    for (int first = 0; first <= k; first += gmres::batch) {
      const int count = std::min(k + 1 - first, gmres::batch);
      const bool scales = scales_on_right && first + count > k;
      Uses uses{reads(w), reads(nullptr), writes(nullptr)};
      for (int j = 0; j < count; ++j) uses.push_back(reads(basis_[first + j]));
      const auto basis = [&](const Arrays& a) {
        gmres::Basis made{run.size, a[0],
                          first,    count,
                          {},       writing(run.on_device() ? device_table_.data() : nullptr, device_table_.size())};
        std::copy(a.begin() + 3, a.end(), made.u.at);
        return made;
      };
      const auto project = [&](auto width) {
        run.pass(state_, uses, 2 * count, [&](const Arrays& a) { return gmres::Project<width()>{{}, basis(a)}; });
      };
      count <= 4    ? project(std::integral_constant<int, 4>())
      : count <= 8  ? project(std::integral_constant<int, 8>())
      : count <= 16 ? project(std::integral_constant<int, 16>())
                    : project(std::integral_constant<int, gmres::batch>());
      uses[0] = updates(w);
      uses[1] = reads(scales ? run.diagonal : nullptr);
      uses[2] = writes(scales ? work_[0].get() : nullptr);
      run.pass(state_, uses, 2 * count + 2, [&](const Arrays& a) { return gmres::Subtract{{}, basis(a), a[1], a[2]}; });
    }
  }

  /// Returns when the cycle is full, or the solve has a reason.
  void extend_basis(Iteration& run, bool scales_on_right) {
    KSP ksp = run.ksp;
    const Progress& progress = state_.progress;
    while (true) {
      const int first = state_.columns;
      const int length = std::min(run.stride(), state_.restart - first);
      grow_basis(ksp, first + length + 1);
      host_table_.resize(std::max(host_table_.size(), Table::size_for(first + length)));
      if (run.on_device() && device_table_.size() < Table::size_for(state_.restart)) {
        graphs_.by_phase.clear();
        device_table_ = {context().device, MemoryKind::device, Table::size_for(state_.restart)};
      }
      state_.table = {run.on_device() ? device_table_.data() : host_table_.data()};
      Uses uses{updates(work_[0]), reads(run.diagonal)};
      for (int k = 0; k <= first + length; ++k) uses.push_back(updates(basis_[k]));
      run.advance(state_, {length, first, ksp->pc_side, false}, uses, [&] {
        for (int k = first; k < first + length; ++k) iterate(run, k, scales_on_right);
      });

      // The last norm is logged once it is known that no restart will replace it.
      const bool failed = progress.halt == Halt::bad_dot || progress.halt == Halt::bad_norm;
      run.log_norms(progress, progress.measured - (failed ? 0 : 1));
      if (failed) return run.reject(progress.halt);
      if (progress.halt == Halt::null_rotation) ksp->reason = KSP_DIVERGED_NULL;
      if (progress.halt == Halt::test) run.test();
      if (state_.happy && ksp->normtype == KSP_NORM_NONE) ksp->reason = KSP_CONVERGED_HAPPY_BREAKDOWN;
      if (state_.happy && !ksp->reason) ksp->reason = KSP_DIVERGED_BREAKDOWN;
      if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
      if (ksp->reason || state_.columns == state_.restart) return;
      report_norm(ksp);
    }
  }

  static void report_norm(KSP ksp) {
    call(KSPLogResidualHistory(ksp, ksp->rnorm));
    call(KSPMonitor(ksp, ksp->its, ksp->rnorm));
  }

  void solve(KSP ksp) override {
    for (OwnedVec& vec : work_) {
      if (!vec) call(VecDuplicate(ksp->vec_sol, vec.out()));
    }
    grow_basis(ksp, 1);
    Iteration run(ksp, work_[0], graphs_);
    path = run.path();
    const bool scales_on_right = ksp->pc_side == PC_RIGHT && run.diagonal;
    PetscInt restart = 0;
    call(KSPGMRESGetRestart(ksp, &restart));
    state_ = {};
    state_.restart = static_cast<int>(std::min(restart, ksp->max_it));
    state_.happy_tolerance = happy_tolerance_;

    const PetscBool guess_zero = ksp->guess_zero;
    const auto restore = [&](KSP solver) { solver->guess_zero = guess_zero; };
    const std::unique_ptr<_p_KSP, decltype(restore)> on_exit(ksp, restore);
    for (Real cycle_norm = 0; !ksp->reason; ksp->guess_zero = PETSC_FALSE) {
      const Real norm = std::sqrt(
          run.start(basis_[0], scales_on_right ? work_[0].get() : nullptr, scales_on_right, work_[1], work_[0]));
      if (ksp->its > 0 && ksp->rnorm > 0 && is_finite(norm) &&
          std::abs(norm - ksp->rnorm) > breakdown_tolerance_ * cycle_norm) {
        ksp->reason = KSP_DIVERGED_BREAKDOWN;
        return;
      }
      const bool goes_on = run.accept_first(cycle_norm = norm);
      if (norm == 0) ksp->reason = KSP_CONVERGED_ATOL;
      if (!goes_on || norm == 0) return;
      state_.residual = norm;
      state_.coefficients.scale = 1 / norm;
      extend_basis(run, scales_on_right);
      const Halt halt = state_.progress.halt;
      const bool reports = ksp->reason && halt != Halt::bad_dot && halt != Halt::bad_norm;
      if (run.on_device())
        device_table_.download(host_table_.data(), Table::size_for(state_.columns), "GMRES least squares");
      if (halt != Halt::bad_norm) add_correction(ksp, ksp->vec_sol);
      state_.columns = 0;
      if (reports) report_norm(ksp);  // The last monitor call sees the finished solution.
    }
  }

  PetscReal happy_tolerance_ = 1e-30;
  PetscReal breakdown_tolerance_ = 0.1;
  gmres::GmresState state_;
  std::vector<OwnedVec> basis_;
  std::array<OwnedVec, 2> work_;
  OwnedVec built_;
  std::vector<Scalar> host_table_;
  Array<Scalar> device_table_;
  Graphs graphs_;
};

}  // namespace

void register_gmres() { Method::register_type<Gmres::construct>(KSPFUSEDGMRES, KSPGMRES); }

}  // namespace cudamanaged
