#pragma once

#include <petsc/private/kspimpl.h>
#include <functional>
#include "petsc/handles.hpp"

namespace cudamanaged {

/// Watches a solve on the CPU, so that one which turns out to be long can be broken off and done again elsewhere.
class FirstIterations {
 public:
  /// Is given the iterations so far, and those that their rate of convergence points to. Collective.
  using BreaksOff = std::function<bool(double so_far, double in_all)>;

  static bool can_watch(KSP ksp) { return ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE; }

  FirstIterations(KSP ksp, BreaksOff breaks_off);
  ~FirstIterations();
  FirstIterations(const FirstIterations&) = delete;
  FirstIterations& operator=(const FirstIterations&) = delete;

  /// The last iteration of a solve that was broken off, or 0.
  PetscInt broken_off_at() const { return broken_off_at_; }
  /// Leaves the KSP and its solution as they were before the solve.
  void rewind();

 private:
  static void test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* settings);

  KSP ksp_;
  BreaksOff breaks_off_;
  OwnedVec guess_;
  decltype(_p_KSP::res_hist_len) history_length_;
  PetscReal first_norm_ = 0, least_norm_ = 0;
  PetscInt broken_off_at_ = 0;
};

}  // namespace cudamanaged
