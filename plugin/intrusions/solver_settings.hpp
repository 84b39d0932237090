// Some settings of a KSP have no getter. The plugin tells whether they have changed by the bytes of its private struct.
#pragma once

#include <vector>

#include "intrusions/type_lists.hpp"

namespace cudamanaged {

class SolverSettings {
 public:
  using Bytes = std::vector<std::byte>;

  /// Runs the constructor, and takes what it leaves as the defaults.
  SolverSettings(KSP ksp, Constructor<KSP> construct);

  Bytes of(KSP ksp) const;
  bool are_default(KSP ksp) const { return of(ksp) == defaults_; }
  /// Calls a set-up, solve or reset of the solver's own. The bytes that it changes are work space, not settings.
  void run(KSP ksp, PetscErrorCode (*operation)(KSP));

 private:
  Bytes defaults_;
};

}  // namespace cudamanaged
