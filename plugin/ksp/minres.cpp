// Preconditioned MINRES (Paige and Saunders, SIAM J. Numer. Anal. 12, 1975). Lanczos makes the basis:
//
//   v = M r / beta;  y = A v - (beta / beta_old) r_old;  alpha = v'y;  r_new = y - (alpha / beta) r;  beta_new^2 =
//   r_new' M r_new
//
// Reflections keep the least-squares problem triangular, with the new column (epsilon, delta, gamma) and side tau:
//
//   w_new = (v - delta w - epsilon w_old) / gamma;  x += tau w_new
//
// The solution gets its step in the next iteration. With Jacobi an iteration moves the matrix and 18 words a row.
#include "kernels/krylov/minres_steps.hpp"
#include "ksp/iteration.hpp"
#include "ksp/krylov_method.hpp"
#include "ksp/register.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

using minres::MinresState;

class Minres final : public KrylovMethod {
 public:
  static void construct(KSP ksp) { install(ksp, KSPMINRES, std::make_unique<Minres>()); }

 private:
  const char* unsupported(KSP ksp) override {
    if (ksp->normtype == KSP_NORM_UNPRECONDITIONED || ksp->converged_neg_curve)
      return "true residuals or negative curvature are looked for";
    return settings->are_default(ksp) ? nullptr : "QLP, a radius or another variant of MINRES has been chosen";
  }

  std::size_t work_vectors(KSP) const override { return 6; }

  void build_solution(KSP ksp, Vec into, Vec* result) override {
    if (running) settle_solution(*running, states_.front());
    Method::build_solution(ksp, into, result);
  }

  struct Vectors {
    explicit Vectors(const Iteration& run)
        : x(run.ksp->vec_sol),
          r(run.systems.work(0)),
          older_r(run.systems.work(1)),
          y(run.systems.work(2)),
          v(run.systems.work(3)),
          w(run.systems.work(4)),
          older_w(run.systems.work(5)),
          z(run.folds_preconditioner() ? r : y) {}

    Vec x, r, older_r, y, v, w, older_w, z;
  };

  /// With no z it only gives the solution its step.
  static void advance(Iteration& run, MinresState& state, const Vectors& all, Vec z) {
    run.pass(state, 9, [&](const Arrays& at) {
      return minres::Advance{{},
                             run.size,
                             at.read(z),
                             at.read(run.diagonal),
                             at.update(all.v),
                             at.update(all.w),
                             at.update(all.older_w),
                             at.update(all.x)};
    });
  }

  static void settle_solution(Iteration& run, MinresState& state) {
    MinresState going_on = state;
    going_on.coefficients.stopped = !std::exchange(state.coefficients.is_owed, false);
    advance(run, going_on, Vectors(run), nullptr);
  }

  /// Finishes the new r from y, if there is one, and finds its beta.
  static void measure(Iteration& run, MinresState& state, const Vectors& all, Vec y) {
    if (state.coefficients.stopped) return;
    const bool folded = run.folds_preconditioner();
    const auto finish = [&](const Arrays& at, Vec from) {
      return minres::Orthogonalise{{},
                                   run.size,
                                   at.read(from),
                                   at.get(from ? updates(all.r) : reads(all.r)),
                                   at.write(from ? all.older_r : nullptr)};
    };
    if (y && !folded) run.pass(state, 2, [&](const Arrays& at) { return finish(at, y); });
    if (!folded) run.precondition(all.r, all.z);
    run.pass(state, 5, [&](const Arrays& at) {
      return minres::Measure{
          {}, run.size, finish(at, folded ? y : nullptr), at.read(run.diagonal), at.read(folded ? nullptr : all.z)};
    });
  }

  static void start(Iteration& run, MinresState& state) {
    const Vectors all(run);
    state.wants_norm = run.ksp->normtype != KSP_NORM_NONE;
    state.epsilon = PETSC_MACHINE_EPSILON;
    state.longest_solution = 1 / PETSC_SQRT_MACHINE_EPSILON;
    run.find_residual(all.r);
    measure(run, state, all, nullptr);
    state.progress.halt == Halt::test ? run.accept_first(state.progress.norm_at(0)) : run.accept(state.progress);
  }

  void iterate(Iteration& run) override {
    KSP ksp = run.ksp;
    Systems& systems = run.systems;
    states_.assign(systems.count(), {});
    systems.for_each([&](int k) { start(run, states_[k]); });
    const Vectors all(run);
    const auto steps = [&](MinresState& state) {
      for (int k = 0; k < run.repeated_stride(); ++k) {
        advance(run, state, all, all.z);
        run.product(state, all.v, nullptr, all.y, 4, [&](const Arrays& at, Scalar* y) {
          return minres::Lanczos{{}, run.size, y, at.read(all.v), at.read(all.older_r)};
        });
        measure(run, state, all, all.y);
      }
    };
    while (systems.first_iterating() >= 0) {
      run.advance(states_, {run.repeated_stride(), 0, 0, true},
                  {updates(all.x), updates(all.r), updates(all.older_r), updates(all.y), updates(all.v), updates(all.w),
                   updates(all.older_w), reads(run.diagonal)},
                  steps);
      systems.for_each_iterating([&](int k) {
        // A monitor or a test may look at the solution without asking for it to be built.
        if (ksp->numbermonitors > 0 || ksp->converged != KSPConvergedDefault) settle_solution(run, states_[k]);
        if (!run.accept(states_[k].progress)) settle_solution(run, states_[k]);
      });
    }
  }

  std::vector<MinresState> states_;
};

}  // namespace

void register_minres() { Method::register_type<Minres::construct>(KSPFUSEDMINRES, KSPMINRES); }

}  // namespace cudamanaged
