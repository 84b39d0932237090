#pragma once

#include <string>
#include <vector>
#include "petsc/handles.hpp"

namespace cudamanaged {

/// Which ranks would take the same GPU. Finding out starts no CUDA.
struct Sharing {
  static const Sharing& of_this_rank();
  /// Has the ranks compare what they see, in place of trusting the launcher's variables. Collective on all of them.
  static void compare_ranks();
  static void forget();

  int gpu = 0;
  int sharers = 1;
  bool leads = true;               ///< This rank is the first of them.
  bool is_shared = false;          ///< Some GPU is, so this is the same on all ranks.
  std::uint64_t gpu_identity = 0;  ///< Equal on the ranks that share this GPU, and on no others.
  std::vector<int> ranks = {};     ///< Those ranks, if they have been compared.
};

/// Whether the switch leaves objects to PETSc, so that a leader can solve for the ranks that share its GPU.
bool merges_ranks();

/// What -device_select names, or PETSC_DECIDE.
PetscInt selected_gpu();

}  // namespace cudamanaged
