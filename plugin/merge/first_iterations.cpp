#include "merge/first_iterations.hpp"
#include <algorithm>
#include <cmath>
#include <limits>

namespace cudamanaged {

constexpr const char* attached_as = "cudamanaged_first_iterations";

FirstIterations::FirstIterations(KSP ksp, BreaksOff breaks_off)
    : ksp_(ksp), breaks_off_(std::move(breaks_off)), history_length_(ksp->res_hist_len) {
  if (!ksp->guess_zero) {
    call(VecDuplicate(ksp->vec_sol, guess_.out()));
    call(VecCopy(ksp->vec_sol, guess_));
  }
  attach(ksp, attached_as, std::make_unique<FirstIterations*>(this));
  ksp->converged = entry<test>;
}

FirstIterations::~FirstIterations() {
  if (ksp_->converged == entry<test>) ksp_->converged = KSPConvergedDefault;
}

void FirstIterations::test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* settings) {
  call(KSPConvergedDefault(ksp, iteration, norm, reason, settings));
  FirstIterations& self = **attached<FirstIterations*>(ksp, attached_as);
  if (iteration == 0) self.first_norm_ = self.least_norm_ = norm;
  self.least_norm_ = std::min(self.least_norm_, norm);
  if (*reason != KSP_CONVERGED_ITERATING || iteration < 2 || !(self.least_norm_ > 0)) return;
  constexpr double most_growth = 16;  // A slow start is not trusted further than this.
  const double gained = std::log(self.first_norm_ / self.least_norm_);
  const double wanted =
      std::log(self.first_norm_) - std::log(std::max(ksp->ttol, std::numeric_limits<PetscReal>::min()));
  const auto so_far = static_cast<double>(iteration);
  const double in_all = so_far * (gained * most_growth > wanted ? wanted / gained : most_growth);
  if (!self.breaks_off_(so_far, std::min(in_all, static_cast<double>(ksp->max_it)))) return;
  self.broken_off_at_ = iteration;
  *reason = KSP_DIVERGED_ITS;
}

void FirstIterations::rewind() {
  ksp_->converged = KSPConvergedDefault;
  ksp_->reason = KSP_CONVERGED_ITERATING;
  ksp_->its = 0;
  ksp_->res_hist_len = history_length_;
  call(guess_ ? VecCopy(guess_, ksp_->vec_sol) : VecSet(ksp_->vec_sol, 0));
}

}  // namespace cudamanaged
