#pragma once

#include <petscksp.h>

#include <vector>

#include "intrusions/linker_tables.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// A merged solve factors its blocks on the GPU, but the ranks must have their own factors when it returns. While this
/// lives, KSPSetUp() leaves out ILU and ICC for new values, and the ranks make up for that while they wait for the GPU.
///
/// Such a preconditioner is simply out of date, so applying it on the host sets it up.
class LateFactorisations {
 public:
  LateFactorisations() { open_ = this; }
  ~LateFactorisations() { open_ = nullptr; }
  LateFactorisations(const LateFactorisations&) = delete;
  LateFactorisations& operator=(const LateFactorisations&) = delete;

  static bool has(PC pc);
  /// Sets up what has been left out, and leaves out no more.
  static void make_up();

  static void redirect(Redirections& redirections);

 private:
  static PetscErrorCode set_up(KSP ksp);

  static inline thread_local LateFactorisations* open_ = nullptr;
  std::vector<Owned<PC, PCDestroy>> left_out_;
};

}  // namespace cudamanaged
