#pragma once

#include "merge/estimate.hpp"
#include "merge/stand_in.hpp"

namespace cudamanaged {

/// From this many rows the GPU is started while the program still assembles.
inline PetscInt64 rows_to_start_ahead(int ranks) { return std::max<PetscInt64>(100'000, 25'000 * PetscInt64{ranks}); }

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
  /// Drops what the device has for the KSP.
  static void forget(KSP ksp);

  explicit MergedSolver(KSP ksp) : ksp_(ksp), group_(Group::of(comm_of(ksp))) {}

  /// Chooses the way for a KSP that is set up, and runs a solve that a stand-in can run. An inner solve is never split.
  Verdict begin(bool is_inner);
  /// Whether begin() has solved.
  bool has_solved() const { return has_solved_; }
  /// Runs the ranks' own method, with the preconditioner on the leader unless the way is on the CPU.
  PetscErrorCode solve_on_ranks(Solve own, Way way);
  /// Learns from the solve, whichever way it went.
  void end(Way way);

 private:
  /// Reads the operators that the way needs, and gives each obstacle to all ranks.
  void read(bool with_matrix);
  bool pays(bool is_whole);
  double seconds_saved(bool is_whole, double iterations) const;
  Verdict choose(bool is_inner);
  void supply();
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
  bool has_solved_ = false, is_whole_ = false, could_merge_ = false, patterns_change_ = false;
  PetscObjectState state_when_read_ = 0;
  PetscErrorCode (*own_apply_)(PC, Vec, Vec) = nullptr;
};

}  // namespace cudamanaged
