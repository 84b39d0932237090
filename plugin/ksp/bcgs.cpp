// With Jacobi on the left an iteration moves the matrix twice and 21 words a row; on the right, 26.
// The solution is kept as it is, not in the preconditioned variable, so it needs no unwinding.
#include "kernels/krylov/bcgs_steps.hpp"
#include "ksp/iteration.hpp"
#include "ksp/method.hpp"
#include "ksp/register.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

class Bcgs final : public Method {
 public:
  static void construct(KSP ksp) { install(ksp, KSPBCGS, std::make_unique<Bcgs>()); }

 private:
  const char* unsupported(KSP) override { return nullptr; }

  void release() override {
    graphs_ = {};
    scaled_s_ = {};
  }

  void solve(KSP ksp) override {
    Vec x = ksp->vec_sol;
    Vec r = ksp->work[0];
    Vec shadow = ksp->work[1];
    Vec v = ksp->work[2];
    Vec t = ksp->work[3];
    Vec spare = ksp->work[4];
    Vec p = ksp->work[5];
    Iteration run(ksp, spare, graphs_);
    path = run.path();
    const bool folded = run.folds_preconditioner();
    const bool on_right = ksp->pc_side == PC_RIGHT && (run.diagonal || !folded);
    if (on_right && !scaled_s_) call(VecDuplicate(r, scaled_s_.out()));
    Vec scaled_p = on_right ? spare : nullptr;
    Vec scaled_s = on_right ? scaled_s_.get() : nullptr;
    bcgs::BcgsState state;
    state.wants_norm = ksp->normtype != KSP_NORM_NONE;

    // Updates `out`, multiplies it into `image`, and projects that on `other`.
    const auto half = [&](bool second, Vec out, Vec scaled, Vec image, Vec other) {
      run.pass(state,
               {reads(r), reads(v), reads(on_right ? run.diagonal : nullptr), updates(out),
                writes(folded ? scaled : nullptr)},
               second ? 2 : 4,
               [&](const Arrays& a) { return bcgs::Update{{}, run.size, second, a[0], a[1], a[2], a[3], a[4]}; });
      if (on_right && !folded && !state.coefficients.stopped) run.precondition(out, scaled);
      run.product(state, on_right ? scaled : out, folded || on_right ? nullptr : spare,
                  {writes(image), reads(other), reads(on_right ? nullptr : run.diagonal)}, second ? 5 : 3,
                  [&](const Arrays& a) { return bcgs::Project{{}, run.size, a[0], second, a[1], a[2]}; });
    };
    const auto iterate = [&] {
      for (int k = 0; k < run.repeated_stride(); ++k) {
        half(false, p, scaled_p, v, shadow);
        half(true, r, scaled_s, t, r);
        run.pass(state,
                 {reads(on_right ? scaled_p : p), reads(scaled_s), reads(t), reads(shadow), updates(r), updates(x)}, 10,
                 [&](const Arrays& a) { return bcgs::Finish{{}, run.size, a[0], a[1], a[2], a[3], a[4], a[5]}; });
      }
    };

    state.rho = run.start(r, shadow, false, v, t);
    const Real norm = std::sqrt(real_part(state.rho));
    if (!run.accept_first(state.wants_norm ? norm : 0)) return;
    do {
      run.advance(state, {run.repeated_stride(), 0, on_right ? 1 : 0, true},
                  {updates(x), updates(r), reads(shadow), updates(v), updates(t), updates(p), updates(spare),
                   updates(scaled_s), reads(run.diagonal)},
                  iterate);
    } while (run.accept(state.progress));
  }

  OwnedVec scaled_s_;
  Graphs graphs_;
};

}  // namespace

void register_bcgs() { Method::register_type<Bcgs::construct>(KSPFUSEDBCGS, KSPBCGS); }

}  // namespace cudamanaged
