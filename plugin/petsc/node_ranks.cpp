#include "petsc/node_ranks.hpp"

#include <petscsys.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace cudamanaged {

NodeRanks NodeRanks::of_this_process() {
  // Open MPI, Hydra (MPICH and Intel MPI), MVAPICH, Cray's PALS and Slurm. Slurm's list starts with the first node's
  // size.
  constexpr std::pair<const char*, const char*> variables[] = {
      {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
      {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
      {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
      {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
      {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}};
  const auto number = [](const char* name) {
    const char* const text = std::getenv(name);
    return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : -1;
  };
  for (const auto& [rank, size] : variables) {
    if (number(rank) >= 0 && number(size) > 0) return {number(rank), std::max(number(size), number(rank) + 1)};
  }
  return {PetscGlobalRank, PetscGlobalSize};
}

bool NodeRanks::leave_a_core() const {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) > size;
}

}  // namespace cudamanaged
