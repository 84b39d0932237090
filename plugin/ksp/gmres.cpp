// Restarted GMRES (Saad and Schultz, SIAM J. Sci. Stat. Comput. 7, 1986), where B is M A or A M:
//
//   w = B v[k];  h[j] = v[j]'w;  w -= sum of h[j] v[j];  v[k + 1] = w / |w|
//
// Givens rotations keep the least-squares problem for the weights y triangular, and a cycle ends with x += V y, or M V
// y. The flexible method (Saad, SIAM J. Sci. Comput. 14, 1993) keeps each z[k] = M v[k], and ends with x += Z y.
//
// With Jacobi, the iteration that has k vectors in the basis moves the matrix and 2 k + 6 words a row.
#include <algorithm>

#include "intrusions/composed_functions.hpp"
#include "intrusions/hidden_settings.hpp"
#include "kernels/krylov/gmres_steps.hpp"
#include "ksp/iteration.hpp"
#include "ksp/krylov_method.hpp"
#include "ksp/register.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

using gmres::Table;

class Gmres final : public KrylovMethod {
 public:
  explicit Gmres(bool is_flexible = false) : is_flexible_(is_flexible) {}

  template <bool is_flexible>
  static void construct(KSP ksp) {
    install(ksp, is_flexible ? KSPFGMRES : KSPGMRES, std::make_unique<Gmres>(is_flexible));
    listen<&Gmres::happy_tolerance_>(ksp, function_name::gmres_happy_tolerance);
    listen<&Gmres::breakdown_tolerance_>(ksp, function_name::gmres_breakdown_tolerance);
  }

 private:
  /// The parent has setters for these tolerances, but no getters.
  template <PetscReal Gmres::* Tolerance>
  static void listen(KSP ksp, const char* name) {
    static PetscErrorCode (*parents)(KSP, PetscReal) = nullptr;
    const auto found = composed<decltype(parents)>(ksp, name);
    if (!found) return;
    parents = found;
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
    if (is_flexible_ && modifies_preconditioner(ksp)) return "a function modifies the preconditioner";
    const bool plots = std::any_of(ksp->monitor, ksp->monitor + ksp->numbermonitors,
                                   [](auto monitor) { return monitor == KSPGMRESMonitorKrylov; });
    return plots ? "the Krylov vectors are plotted" : nullptr;
  }

  void copy_settings(KSP from, KSP to) const override {
    PetscInt restart = 0;
    call(KSPGMRESGetRestart(from, &restart));
    call(KSPGMRESSetRestart(to, restart));
    of<Gmres>(to).happy_tolerance_ = happy_tolerance_;
    of<Gmres>(to).breakdown_tolerance_ = breakdown_tolerance_;
  }

  bool needs_parent_set_up() const override { return false; }

  std::size_t work_vectors(KSP ksp) const override {
    return (is_flexible_ ? 2 : 1) * static_cast<std::size_t>(restart_of(ksp)) + 3;
  }

  void release() override {
    KrylovMethod::release();
    built_ = {};
    device_tables_ = {};
  }

  void build_solution(KSP ksp, Vec into, Vec* result) override {
    if (!into && !built_) call(VecDuplicate(ksp->vec_sol, built_.out()));
    Vec target = into ? into : built_.get();
    Method::build_solution(ksp, target, result);
    if (!running) return;
    OwnedVec sum;  // The first work vector may hold the next product's input.
    if (ksp->pc_side != PC_LEFT) call(VecDuplicate(target, sum.out()));
    add_correction(*running, 0, target, sum);
  }

  static int restart_of(KSP ksp) {
    PetscInt restart = 0;
    call(KSPGMRESGetRestart(ksp, &restart));
    return static_cast<int>(std::min(restart, ksp->max_it));
  }

  static Vec work(const Iteration& run, int k) { return run.systems.work(k); }
  static Vec basis(const Iteration& run, int k) { return run.systems.work(k + std::size_t{2}); }
  static Vec preconditioned(const Iteration& run, int k) { return basis(run, restart_of(run.ksp) + 1 + k); }
  /// A diagonal is linear, and then the flexible method is the plain one.
  bool keeps_preconditioned(const Iteration& run) const { return is_flexible_ && !run.folds_preconditioner(); }
  static bool scales_on_right(const Iteration& run) { return run.ksp->pc_side == PC_RIGHT && run.diagonal; }

  /// Solves the least-squares problem so far, and adds its combination of the basis to x. `sum` may be overwritten.
  void add_correction(Iteration& run, int system, Vec x, Vec sum) {
    KSP ksp = run.ksp;
    int count = states_[system].columns;
    const Table table{cycles_[system].table.data()};
    // PETSc's flexible method leaves out a last vector that adds nothing.
    if (is_flexible_ && count > 0 && is_zero(table.column(count - 1)[Table::hessenberg + count - 1])) --count;
    if (count == 0) return;
    const bool is_kept = keeps_preconditioned(run);
    std::vector<Scalar> y(count);
    if (!table.solve(count, is_kept, y.data())) {
      ksp->reason = KSP_DIVERGED_BREAKDOWN;
      return;
    }
    std::vector<PetscScalar> weights(count);
    std::transform(y.begin(), y.end(), weights.begin(), to_petsc);
    std::vector<Vec> vectors(count);
    for (int k = 0; k < count; ++k) vectors[k] = is_kept ? preconditioned(run, k) : basis(run, k);
    if (ksp->pc_side == PC_LEFT || is_kept) return call(VecMAXPY(x, count, weights.data(), vectors.data()));
    call(VecMAXPBY(sum, count, weights.data(), 0, vectors.data()));
    run.precondition(sum, work(run, 1));
    call(VecAXPY(x, 1, work(run, 1)));
  }

  /// The iteration that adds basis vector k + 1.
  void extend_basis(Iteration& run, gmres::GmresState& state, int k) const {
    const bool folded = run.folds_preconditioner();
    const bool on_right = run.ksp->pc_side == PC_RIGHT;
    const bool is_kept = keeps_preconditioned(run);
    Vec w = basis(run, k + 1);
    Vec input = is_kept                                         ? preconditioned(run, k)
                : scales_on_right(run) || (on_right && !folded) ? work(run, 0)
                                                                : basis(run, k);
    if (is_kept)
      run.pass(state, 1, [&](const Arrays& at) {
        return gmres::Normalise{{}, run.size, at.read(basis(run, k)), at.write(work(run, 0))};
      });
    if (on_right && !folded) run.precondition(is_kept ? work(run, 0) : basis(run, k), input);
    run.product(state, input, folded || on_right ? nullptr : work(run, 0), w, 2, [&](const Arrays& at, Scalar* y) {
      return gmres::Expand{{}, run.size, y, at.read(on_right ? nullptr : run.diagonal), is_kept};
    });

    for (int first = 0; first <= k; first += gmres::batch) {
      const int count = std::min(k + 1 - first, gmres::batch);
      const bool scales = scales_on_right(run) && first + count > k;
      const auto batch = [&](const Arrays& at, const Use& new_vector) {
        gmres::Basis made{run.size, at.get(new_vector), first, count, {}};
        for (int j = 0; j < count; ++j) made.u.at[j] = at.read(basis(run, first + j));
        return made;
      };
      run.pass(state, 2 * count, [&](const Arrays& at) { return gmres::Project{{}, batch(at, reads(w))}; });
      run.pass(state, 2 * count + 2, [&](const Arrays& at) {
        return gmres::Subtract{{},
                               batch(at, updates(w)),
                               at.read(scales ? run.diagonal : nullptr),
                               at.write(scales ? work(run, 0) : nullptr)};
      });
    }
  }

  static void report_norm(KSP ksp) {
    call(KSPLogResidualHistory(ksp, ksp->rnorm));
    call(KSPMonitor(ksp, ksp->its, ksp->rnorm));
  }

  void begin_cycle(Iteration& run, int system) {
    KSP ksp = run.ksp;
    const bool scales = scales_on_right(run);
    const Real norm = std::sqrt(run.start(basis(run, 0), scales ? work(run, 0) : nullptr, scales, work(run, 1)));
    Real& cycle_norm = cycles_[system].first_norm;
    if (!is_flexible_ && ksp->its > 0 && ksp->rnorm > 0 && is_finite(norm) &&
        std::abs(norm - ksp->rnorm) > breakdown_tolerance_ * cycle_norm) {
      ksp->reason = KSP_DIVERGED_BREAKDOWN;
      return;
    }
    run.accept_first(cycle_norm = norm);
    if (norm == 0) ksp->reason = KSP_CONVERGED_ATOL;
    states_[system].residual = norm;
    states_[system].coefficients.scale = norm > 0 ? 1 / norm : 1;
    ksp->guess_zero = PETSC_FALSE;
  }

  /// Takes in what advance() has done. Returns whether the cycle is over.
  bool accept(Iteration& run, const gmres::GmresState& state) const {
    KSP ksp = run.ksp;
    const Progress& progress = state.progress;
    // The last norm is logged once it is known that no restart will replace it.
    const bool failed = progress.halt == Halt::bad_dot || progress.halt == Halt::bad_norm;
    run.log_norms(progress, progress.measured - (failed ? 0 : 1));
    if (failed) {
      run.reject(progress.halt);
      return true;
    }
    const bool is_null = progress.halt == Halt::null_rotation;
    if (is_null && is_flexible_) ksp->rnorm = 0;  // PETSc's flexible method takes that for a happy end.
    if (is_null && !is_flexible_) ksp->reason = KSP_DIVERGED_NULL;
    if (progress.halt == Halt::test || (is_null && is_flexible_)) run.test();
    if (is_null && !ksp->reason) ksp->reason = KSP_DIVERGED_BREAKDOWN;
    if (state.happy && !is_flexible_ && ksp->normtype == KSP_NORM_NONE) ksp->reason = KSP_CONVERGED_HAPPY_BREAKDOWN;
    if (state.happy && !ksp->reason) ksp->reason = KSP_DIVERGED_BREAKDOWN;
    if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
    if (ksp->reason || state.columns == state.restart) return true;
    report_norm(ksp);
    return false;
  }

  void end_cycle(Iteration& run, int system) {
    KSP ksp = run.ksp;
    gmres::GmresState& state = states_[system];
    const Halt halt = state.progress.halt;
    const bool reports = ksp->reason && halt != Halt::bad_dot && halt != Halt::bad_norm;
    if (run.on_device() && state.columns > 0) {
      context().device->queue.copy(cycles_[system].table.data(), state.table.entries,
                                   Table::size_for(state.columns) * sizeof(Scalar), Side::host, "GMRES least squares");
    }
    if (halt != Halt::bad_norm) add_correction(run, system, ksp->vec_sol, work(run, 0));
    state.columns = 0;
    if (reports) report_norm(ksp);  // The last monitor call sees the finished solution.
  }

  /// Several systems stay in step, since only its end takes one out of a cycle early.
  void advance(Iteration& run) {
    const gmres::GmresState& state = states_[run.systems.first_iterating()];
    const Index likely =
        run.on_device() ? run.likely_more(state.progress.iterations, run.has_long_preconditioner()) : 1;
    const int wanted = static_cast<int>(std::clamp<Index>(likely, 1, Progress::kept_norms - Iteration::graph_length));
    const int end = std::min(state.columns + wanted, state.restart);
    for (int first = state.columns; first < end; first += run.stride())
      advance_from(run, first, first + run.stride() < end);
  }

  void advance_from(Iteration& run, int first, bool is_followed) {
    const int restart = states_.front().restart;
    const int length = std::min(run.stride(), restart - first);
    const std::size_t table_size = Table::size_for(restart);
    if (run.on_device() && device_tables_.size() < states_.size() * table_size)
      device_tables_ = {context().device, MemoryKind::device, states_.size() * table_size};
    for (std::size_t k = 0; k < states_.size(); ++k) {
      std::vector<Scalar>& table = cycles_[k].table;
      table.resize(std::max(table.size(), Table::size_for(first + length)));
      states_[k].table = {run.on_device() ? device_tables_.data() + k * table_size : table.data()};
    }
    Uses uses{updates(work(run, 0)), reads(run.diagonal)};
    for (int k = 0; k <= first + length; ++k) uses.push_back(updates(basis(run, k)));
    for (int k = first; keeps_preconditioned(run) && k < first + length; ++k)
      uses.push_back(updates(preconditioned(run, k)));
    run.advance(
        states_,
        {length, first, run.ksp->pc_side, false, writing(device_tables_.data(), device_tables_.size()), is_followed},
        uses, [&](gmres::GmresState& state) {
          for (int k = first; k < first + length; ++k) extend_basis(run, state, k);
        });
  }

  void iterate(Iteration& run) override {
    KSP ksp = run.ksp;
    Systems& systems = run.systems;
    gmres::GmresState fresh;
    fresh.restart = restart_of(ksp);
    fresh.happy_tolerance = happy_tolerance_;
    states_.assign(systems.count(), fresh);
    cycles_.resize(systems.count());

    const PetscBool guess_zero = ksp->guess_zero;
    const auto restore = [&](KSP solver) { solver->guess_zero = guess_zero; };
    const std::unique_ptr<_p_KSP, decltype(restore)> on_exit(ksp, restore);
    systems.for_each([&](int k) { begin_cycle(run, k); });
    while (systems.first_iterating() >= 0) {
      advance(run);
      systems.for_each_iterating([&](int k) {
        if (!accept(run, states_[k])) return;
        end_cycle(run, k);
        if (!ksp->reason) begin_cycle(run, k);
      });
    }
  }

  /// What only the host keeps of a system's cycle.
  struct Cycle {
    std::vector<Scalar> table;
    Real first_norm = 0;
  };

  const bool is_flexible_;
  PetscReal happy_tolerance_ = 1e-30;
  PetscReal breakdown_tolerance_ = 0.1;
  std::vector<gmres::GmresState> states_;
  std::vector<Cycle> cycles_;
  Array<Scalar> device_tables_;
  OwnedVec built_;
};

}  // namespace

void register_gmres() {
  Method::register_type<Gmres::construct<false>>(KSPFUSEDGMRES, KSPGMRES);
  Method::register_type<Gmres::construct<true>>(KSPFUSEDFGMRES, KSPFGMRES);
}

}  // namespace cudamanaged
