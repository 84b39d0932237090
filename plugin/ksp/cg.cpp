// Preconditioned conjugate gradients (Hestenes and Stiefel, J. Res. Natl. Bur. Stand. 49, 1952):
//
//   z = M r;  beta = r'z / (r'z)_old;  p = z + beta p;  w = A p;  alpha = r'z / p'w;  x += alpha p;  r -= alpha w
//
// The solution gets its step in the next iteration, when p is read anyway. With Jacobi an iteration moves the matrix
// and 12 words a row.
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
    if (update && !folded)
      run.pass(state, 2, [&](const Arrays& at) { return cg::Descend{{}, run.size, at.update(v.r), at.read(v.w)}; });
    if (!folded) run.precondition(v.r, v.z);
    const bool in_passing = update && folded;
    run.pass(state, 7, [&](const Arrays& at) {
      return cg::Residual{{},
                          run.size,
                          at.get(in_passing ? updates(v.r) : reads(v.r)),
                          at.read(in_passing ? v.w : nullptr),
                          at.read(run.diagonal),
                          at.read(folded ? nullptr : v.z),
                          state.norm == cg::Norm::preconditioned};
    });
  }

  static void start(Iteration& run, cg::CgState& state) {
    KSP ksp = run.ksp;
    const Vectors v(run);
    run.find_residual(v.r);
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
        run.pass(state, 5, [&](const Arrays& at) {
          return cg::Direction{{}, run.size, at.read(v.z), at.read(run.diagonal), at.update(v.p), at.update(v.x)};
        });
        run.product(state, v.p, nullptr, v.w, 2,
                    [&](const Arrays& at, Scalar* w) { return cg::Curvature{{}, run.size, w, at.read(v.p)}; });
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
