// With Jacobi an iteration moves the matrix and 12 words a row.
#include "intrusions/composed_functions.hpp"
#include "kernels/krylov/cg_steps.hpp"
#include "ksp/iteration.hpp"
#include "ksp/method.hpp"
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

class Cg final : public Method {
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

  void release() override { graphs_ = {}; }

  void build_solution(KSP ksp, Vec into, Vec* result) override {
    settle_solution(ksp);
    Method::build_solution(ksp, into, result);
  }

  void settle_solution(KSP ksp) {
    call(VecAXPY(ksp->vec_sol, to_petsc(std::exchange(state_.coefficients.owed, 0)), ksp->work[2]));
  }

  void solve(KSP ksp) override {
    Vec x = ksp->vec_sol;
    Vec r = ksp->work[0];
    Vec w = ksp->work[1];
    Vec p = ksp->work[2];
    Iteration run(ksp, w, graphs_);
    path = run.path();
    const bool folded = run.folds_preconditioner();
    Vec z = folded ? r : w;
    state_ = {};
    state_.norm = norm_for(ksp->normtype);

    const auto measure = [&](bool update) {
      if (state_.coefficients.stopped) return;
      if (update && !folded) {
        run.pass(state_, {updates(r), reads(w)}, 2,
                 [&](const Arrays& a) { return cg::Descend{{}, run.size, a[0], a[1]}; });
      }
      if (!folded) run.precondition(r, z);
      const bool in_passing = update && folded;
      run.pass(state_,
               {in_passing ? updates(r) : reads(r), reads(in_passing ? w : nullptr), reads(run.diagonal),
                reads(folded ? nullptr : z)},
               7, [&](const Arrays& a) {
                 return cg::Residual{{}, run.size, a[0], a[1], a[2], a[3], state_.norm == cg::Norm::preconditioned};
               });
    };
    const auto iterate = [&] {
      for (int k = 0; k < run.repeated_stride(); ++k) {
        run.pass(state_, {reads(z), reads(run.diagonal), updates(p), updates(x)}, 5,
                 [&](const Arrays& a) { return cg::Direction{{}, run.size, a[0], a[1], a[2], a[3]}; });
        run.product(state_, p, nullptr, {writes(w), reads(p)}, 2,
                    [&](const Arrays& a) { return cg::Curvature{{}, run.size, a[0], a[1]}; });
        measure(true);
      }
    };

    Mat matrix = nullptr;
    call(KSPGetOperators(ksp, &matrix, nullptr));
    if (ksp->guess_zero) {
      call(VecCopy(ksp->vec_rhs, r));
    } else {
      call(KSP_MatMult(ksp, matrix, x, r));
      call(VecAYPX(r, -1, ksp->vec_rhs));
    }
    measure(false);
    if (state_.progress.halt != Halt::test) return run.reject(state_.progress.halt);
    if (!run.accept_first(state_.progress.norm_at(0))) return;
    do {
      run.advance(state_, {run.repeated_stride(), 0, static_cast<int>(state_.norm), true},
                  {updates(x), updates(r), updates(w), updates(p), reads(run.diagonal)}, iterate);
      // A monitor or a test may look at the solution without asking for it to be built.
      if (ksp->numbermonitors > 0 || ksp->converged != KSPConvergedDefault) settle_solution(ksp);
    } while (run.accept(state_.progress));
    settle_solution(ksp);
  }

  static inline PetscErrorCode (*parents_objective_)(KSP, PetscReal*) = nullptr;

  cg::CgState state_;
  Graphs graphs_;
};

}  // namespace

void register_cg() { Method::register_type<Cg::construct>(KSPFUSEDCG, KSPCG); }

}  // namespace cudamanaged
