#include "merge/estimate.hpp"
#include "petsc/node_ranks.hpp"
#include "switch/hooks.hpp"

namespace cudamanaged {

bool takes_size(MPI_Comm comm, PetscInt64 rows) {
  const int ranks = size_of(comm);
  if (!merges_ranks()) return rows >= switch_min_rows(ranks);
  if (ranks > 1 && Sharing::of_this_rank().leads && NodeRanks::of_this_process().leave_a_core() &&
      rows >= std::max<PetscInt64>(rows_to_start_ahead(ranks), switch_min_rows(ranks)))
    start_gpu_ahead();
  return false;
}

}  // namespace cudamanaged
