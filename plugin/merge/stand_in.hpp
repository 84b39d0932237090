#pragma once

#include "gather/led_vectors.hpp"
#include "intrusions/hidden_settings.hpp"
#include "supply/described.hpp"

namespace cudamanaged {

/// The KSP that a leader runs in place of the ranks' own, on the joined vectors and the described operators.
class StandIn {
 public:
  /// Empty if a stand-in can do all that the KSP would, and otherwise why not. Collective.
  static std::string why_not_for(KSP ksp);

  StandIn(std::shared_ptr<Group> group, Described& described) : group_(std::move(group)), described_(described) {}

  /// Leaves the KSP and its solution as its own solve would, or after a failure as they were. Collective.
  void solve(KSP ksp, const LedVectors& vectors, PetscInt first_to_monitor);

 private:
  struct Outcome {
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PetscInt iterations = 0;
    PetscReal norm = 0, first_norm = 0, tolerance = 0;
    TrustRegion region = {};
  };
  struct MonitorCall {
    PetscInt iteration;
    PetscReal norm;
  };

  void create(const char* type, const LedVectors& vectors);
  void copy_settings(KSP ksp);
  Outcome run(KSP ksp, const LedVectors& vectors);

  std::shared_ptr<Group> group_;
  Described& described_;
  OwnedKSP own_;
  std::string type_;
  std::vector<PetscReal> history_, eigenvalues_;
  std::vector<MonitorCall> monitor_calls_;
};

}  // namespace cudamanaged
