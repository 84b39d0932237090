// BiCGStab (van der Vorst, SIAM J. Sci. Stat. Comput. 13, 1992), where B is M A or A M and q is the first residual:
//
//   p = r + beta (p - omega v);  v = B p;  alpha = q'r / q'v;  s = r - alpha v;  t = B s;  omega = t's / t't
//   x += alpha p + omega s;  r = s - omega t;  beta = (alpha / omega) q'r / (q'r)_old
//
// With Jacobi on the left an iteration moves the matrix twice and 21 words a row; on the right, 26.
// The solution is kept as it is, not in the preconditioned variable, so it needs no unwinding.
#include "kernels/krylov/bcgs_steps.hpp"
#include "ksp/iteration.hpp"
#include "ksp/krylov_method.hpp"
#include "ksp/register.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

class Bcgs final : public KrylovMethod {
 public:
  static void construct(KSP ksp) { install(ksp, KSPBCGS, std::make_unique<Bcgs>()); }

 private:
  const char* unsupported(KSP) override { return nullptr; }

  std::size_t work_vectors(KSP) const override { return 7; }

  static void start(Iteration& run, bcgs::BcgsState& state) {
    Systems& systems = run.systems;
    state.wants_norm = run.ksp->normtype != KSP_NORM_NONE;
    state.rho = run.start(systems.work(0), systems.work(1), false, systems.work(2));
    run.accept_first(state.wants_norm ? std::sqrt(real_part(state.rho)) : 0);
  }

  void iterate(Iteration& run) override {
    KSP ksp = run.ksp;
    Systems& systems = run.systems;
    std::vector<bcgs::BcgsState> states(systems.count());
    systems.for_each([&](int k) { start(run, states[k]); });

    Vec x = ksp->vec_sol;
    Vec r = systems.work(0);
    Vec shadow = systems.work(1);
    Vec v = systems.work(2);
    Vec t = systems.work(3);
    Vec spare = systems.work(4);
    Vec p = systems.work(5);
    const bool folded = run.folds_preconditioner();
    const bool on_right = ksp->pc_side == PC_RIGHT && (run.diagonal || !folded);
    Vec scaled_p = on_right ? spare : nullptr;
    Vec scaled_s = on_right ? systems.work(6) : nullptr;

    // Updates `out`, multiplies it into `image`, and projects that on `other`.
    const auto half = [&](bcgs::BcgsState& state, bool second, Vec out, Vec scaled, Vec image, Vec other) {
      run.pass(state, second ? 2 : 4, [&](const Arrays& at) {
        return bcgs::Update{{},
                            run.size,
                            second,
                            at.read(r),
                            at.read(v),
                            at.read(on_right ? run.diagonal : nullptr),
                            at.update(out),
                            at.write(folded ? scaled : nullptr)};
      });
      if (on_right && !folded && !state.coefficients.stopped) run.precondition(out, scaled);
      run.product(state, on_right ? scaled : out, folded || on_right ? nullptr : spare, image, second ? 5 : 3,
                  [&](const Arrays& at, Scalar* y) {
                    return bcgs::Project{{},     run.size,       y,
                                         second, at.read(other), at.read(on_right ? nullptr : run.diagonal)};
                  });
    };
    const auto steps = [&](bcgs::BcgsState& state) {
      for (int k = 0; k < run.repeated_stride(); ++k) {
        half(state, false, p, scaled_p, v, shadow);
        half(state, true, r, scaled_s, t, r);
        run.pass(state, 10, [&](const Arrays& at) {
          return bcgs::Finish{{},
                              run.size,
                              at.read(on_right ? scaled_p : p),
                              at.read(scaled_s),
                              at.read(t),
                              at.read(shadow),
                              at.update(r),
                              at.update(x)};
        });
      }
    };

    while (systems.first_iterating() >= 0) {
      run.advance(states, {run.repeated_stride(), 0, on_right ? 1 : 0, true},
                  {updates(x), updates(r), reads(shadow), updates(v), updates(t), updates(p), updates(spare),
                   updates(scaled_s), reads(run.diagonal)},
                  steps);
      systems.for_each_iterating([&](int k) { run.accept(states[k].progress); });
    }
  }
};

}  // namespace

void register_bcgs() { Method::register_type<Bcgs::construct>(KSPFUSEDBCGS, KSPBCGS); }

}  // namespace cudamanaged
