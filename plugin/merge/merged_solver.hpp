#pragma once

#include "merge/estimate.hpp"
#include "merge/first_iterations.hpp"
#include "merge/stand_in.hpp"

namespace cudamanaged {

/// What the ranks keep for one KSP on PETSc's own types. Every call is collective.
class MergedSolver {
 public:
  enum class Way { whole, preconditioner_only, on_cpu };
  struct Verdict {
    Way way;
    std::string reason = {};  ///< Why the solve is not whole.
  };
  using Solve = PetscErrorCode (*)(KSP);

  static MergedSolver& of(KSP ksp);
  /// Whether the leader has run all of the KSP's latest solve.
  static bool was_whole(KSP ksp);
  /// Drops what the device has for the KSP, and keeps the count of its latest iterations.
  static void reset(KSP ksp);

  explicit MergedSolver(KSP ksp) : ksp_(ksp), group_(Group::of(comm_of(ksp))) {}

  /// Solves with a KSP that is set up, by the best way. `own` is its own method. An inner solve is never split.
  PetscErrorCode solve(Solve own, bool is_inner, Verdict& verdict);

 private:
  /// Reads the operators that the way needs, and gives each obstacle to all ranks.
  void read(bool with_matrix);
  /// Of the way that is_whole_ names. So many iterations have already been done on the CPU.
  bool pays(double iterations, double so_far = 0) const;
  bool is_likely_to_pay() const;
  double seconds_saved(double iterations) const;
  Verdict choose(bool is_inner);
  void start_gpu();
  void supply();
  /// Returns whether the work on the GPU has been done, and otherwise notes why it never will be.
  bool attempt(const std::function<void()>& work);
  void solve_whole(PetscInt first_to_monitor);
  PetscErrorCode solve_with_merged_preconditioner(Solve own);
  PetscErrorCode solve_on_cpu_at_first(Solve own, Verdict& verdict);
  static void apply_preconditioner(PC pc, Vec x, Vec y);

  KSP ksp_;
  std::shared_ptr<Group> group_;
  std::unique_ptr<Described> described_ = std::make_unique<Described>();
  std::optional<LedVectors> vectors_;
  std::optional<StandIn> stand_in_;
  Hash layout_ = 0;
  Estimate estimate_;
  // The states of the matrices that the estimate is for, that the device has, and that it has refused.
  struct Stamp {
    Hash pattern = 0, values = 0;
  } now_, estimated_, supplied_;
  Hash refused_ = 0;
  std::string obstacle_, refusal_, why_not_whole_;
  std::optional<PetscInt> latest_iterations_;
  bool is_whole_ = false, was_whole_ = false, could_merge_ = false, patterns_change_ = false;
  PetscObjectState state_when_read_ = 0;
  PetscErrorCode (*own_apply_)(PC, Vec, Vec) = nullptr;
};

}  // namespace cudamanaged
