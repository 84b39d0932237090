#include "exec/sharing.hpp"
#include <array>
#include <optional>
#include "exec/context.hpp"
#include "petsc/node_ranks.hpp"
#include "solver/description.hpp"

namespace cudamanaged {

namespace {

/// Never destroyed, since objects may be made while the program exits.
std::optional<Sharing>& known() {
  static auto& sharing = *new std::optional<Sharing>;
  return sharing;
}

Hash identity_of(const VisibleGpus& gpus) {
  std::array<char, MPI_MAX_PROCESSOR_NAME> node{};
  int length = 0;
  call_mpi(MPI_Get_processor_name(node.data(), &length));
  return std::hash<std::string>()(concat(node.data(), " ", gpus.view));
}

int gpu_for(const NodeRanks& ranks, const VisibleGpus& gpus) {
  return selected_gpu() == PETSC_DECIDE ? ranks.gpu_among(gpus.count) : static_cast<int>(selected_gpu());
}

std::vector<Hash> from_all_ranks(Hash own) {
  std::vector<Hash> all(PetscGlobalSize);
  call_mpi(MPI_Allgather(&own, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, PETSC_COMM_WORLD));
  return all;
}

}  // namespace

PetscInt selected_gpu() {
  PetscInt id = PETSC_DECIDE;
  call(PetscOptionsGetInt(nullptr, nullptr, "-device_select", &id, nullptr));
  call(PetscOptionsGetInt(nullptr, nullptr, "-device_select_cuda", &id, nullptr));
  return id;
}

const Sharing& Sharing::of_this_rank() {
  if (known()) return *known();
  const NodeRanks ranks = NodeRanks::of_this_process();
  const VisibleGpus gpus = driver().glance();
  const int count = selected_gpu() == PETSC_DECIDE ? gpus.count : 1;
  const int gpu = gpu_for(ranks, gpus);
  return known().emplace(Sharing{gpu, ranks.sharers_among(count),
                                 ranks.first_on(ranks.gpu_among(count), count) == ranks.rank,
                                 PetscGlobalSize > 1 && ranks.size > count, mix(identity_of(gpus), gpu)});
}

void Sharing::compare_ranks() {
  const VisibleGpus gpus = driver().glance();
  const Hash view = identity_of(gpus);
  const std::vector<Hash> views = from_all_ranks(view);
  const auto count_before = [&](int rank) {
    return static_cast<int>(std::count(views.begin(), views.begin() + rank, view));
  };
  // Where each rank is a PETSc program of its own, only the launcher knows of the others.
  if (PetscGlobalSize == 1) return forget();
  Sharing found;
  found.gpu = gpu_for({count_before(PetscGlobalRank), count_before(PetscGlobalSize)}, gpus);
  found.gpu_identity = mix(view, found.gpu);
  std::vector<Hash> identities = from_all_ranks(found.gpu_identity);
  for (int rank = 0; rank < PetscGlobalSize; ++rank) {
    if (identities[rank] == found.gpu_identity) found.ranks.push_back(rank);
  }
  found.sharers = static_cast<int>(found.ranks.size());
  found.leads = found.ranks.front() == PetscGlobalRank;
  std::sort(identities.begin(), identities.end());
  found.is_shared = std::adjacent_find(identities.begin(), identities.end()) != identities.end();
  known() = found;
}

void Sharing::forget() { known().reset(); }

bool merges_ranks() {
  return Sharing::of_this_rank().is_shared && switch_is_on() && merge_request() != MergeRequest::never;
}

}  // namespace cudamanaged
