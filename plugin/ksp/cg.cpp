// With Jacobi an iteration moves the matrix and 12 words a row.
#include "intrusions/composed_functions.hpp"
#include "kernels/krylov/cg_steps.hpp"
#include "ksp/iteration.hpp"
#include "ksp/krylov_method.hpp"
#include "ksp/register.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

cg::Norm norm_for(KSPNormType type) {
  switch (type) {
    case KSP_NORM_PRECONDITIONED: return cg::Norm::preconditioned;
    case KSP_NORM_UNPRECONDITIONED: return cg::Norm::unpreconditioned;
    case KSP_NORM_NATURAL: return cg::Norm::natural;
    default: return cg::Norm::none;
  }
}

class Cg final : public KrylovMethod {
 public:
  static void construct(KSP ksp) {
    install(ksp, KSPCG, std::make_unique<Cg>());
    parents_objective_ = composed<decltype(parents_objective_)>(ksp, function_name::cg_objective);
    call(PetscObjectComposeFunction(object(ksp), function_name::cg_objective, entry<objective>));
  }

 private:
  /// x^H A x / 2 - b^H x, worked out only if it is asked for.
  static void objective(KSP ksp, PetscReal* value) {
    if (of<Cg>(ksp).parent_has_solved()) return call(parents_objective_(ksp, value));
    Mat matrix = nullptr;
    OwnedVec work;
    call(KSPGetOperators(ksp, &matrix, nullptr));
    call(VecDuplicate(ksp->vec_sol, work.out()));
    call(KSP_MatMult(ksp, matrix, ksp->vec_sol, work));
    call(VecAXPBY(work, -1, 0.5, ksp->vec_rhs));
    call(VecDotRealPart(work, ksp->vec_sol, value));
  }

  const char* unsupported(KSP ksp) override {
    return settings->are_default(ksp) ? nullptr : "a variant of CG, a radius or an objective target has been chosen";
  }

  std::size_t work_vectors(KSP) const override { return 3; }

  void build_solution(KSP ksp, Vec into, Vec* result) override {
    if (running) settle_solution(*running, states_.front());
    Method::build_solution(ksp, into, result);
  }

  struct Vectors {
    explicit Vectors(const Iteration& run)
        : x(run.ksp->vec_sol),
          r(run.systems.work(0)),
          w(run.systems.work(1)),
          p(run.systems.work(2)),
          z(run.folds_preconditioner() ? r : w) {}

    Vec x, r, w, p, z;
  };

  static void settle_solution(const Iteration& run, cg::CgState& state) {
    call(VecAXPY(run.ksp->vec_sol, to_petsc(std::exchange(state.coefficients.owed, 0)), run.systems.work(2)));
  }

  static void measure(Iteration& run, cg::CgState& state, const Vectors& v, bool update) {
    if (state.coefficients.stopped) return;
    const bool folded = run.folds_preconditioner();
    if (update && !folded) {
      run.pass(state, {updates(v.r), reads(v.w)}, 2,
               [&](const Arrays& a) { return cg::Descend{{}, run.size, a[0], a[1]}; });
    }
    if (!folded) run.precondition(v.r, v.z);
    const bool in_passing = update && folded;
    run.pass(state,
             {in_passing ? updates(v.r) : reads(v.r), reads(in_passing ? v.w : nullptr), reads(run.diagonal),
              reads(folded ? nullptr : v.z)},
             7, [&](const Arrays& a) {
               return cg::Residual{{}, run.size, a[0], a[1], a[2], a[3], state.norm == cg::Norm::preconditioned};
             });
  }

  static void start(Iteration& run, cg::CgState& state) {
    KSP ksp = run.ksp;
    const Vectors v(run);
    Mat matrix = nullptr;
    call(KSPGetOperators(ksp, &matrix, nullptr));
    if (ksp->guess_zero) {
      call(VecCopy(ksp->vec_rhs, v.r));
    } else {
      call(KSP_MatMult(ksp, matrix, v.x, v.r));
      call(VecAYPX(v.r, -1, ksp->vec_rhs));
    }
    state.norm = norm_for(ksp->normtype);
    measure(run, state, v, false);
    if (state.progress.halt != Halt::test) return run.reject(state.progress.halt);
    run.accept_first(state.progress.norm_at(0));
  }

  void iterate(Iteration& run) override {
    KSP ksp = run.ksp;
    Systems& systems = run.systems;
    states_.assign(systems.count(), {});
    systems.for_each([&](int k) { start(run, states_[k]); });

    const Vectors v(run);
    const auto steps = [&](cg::CgState& state) {
      for (int k = 0; k < run.repeated_stride(); ++k) {
        run.pass(state, {reads(v.z), reads(run.diagonal), updates(v.p), updates(v.x)}, 5,
                 [&](const Arrays& a) { return cg::Direction{{}, run.size, a[0], a[1], a[2], a[3]}; });
        run.product(state, v.p, nullptr, {writes(v.w), reads(v.p)}, 2,
                    [&](const Arrays& a) { return cg::Curvature{{}, run.size, a[0], a[1]}; });
        measure(run, state, v, true);
      }
    };
    while (systems.first_iterating() >= 0) {
      run.advance(states_, {run.repeated_stride(), 0, static_cast<int>(norm_for(ksp->normtype)), true},
                  {updates(v.x), updates(v.r), updates(v.w), updates(v.p), reads(run.diagonal)}, steps);
      systems.for_each_iterating([&](int k) {
        // A monitor or a test may look at the solution without asking for it to be built.
        if (ksp->numbermonitors > 0 || ksp->converged != KSPConvergedDefault) settle_solution(run, states_[k]);
        if (!run.accept(states_[k].progress)) settle_solution(run, states_[k]);
      });
    }
  }

  static inline PetscErrorCode (*parents_objective_)(KSP, PetscReal*) = nullptr;

  std::vector<cg::CgState> states_;
};

}  // namespace

void register_cg() { Method::register_type<Cg::construct>(KSPFUSEDCG, KSPCG); }

}  // namespace cudamanaged
