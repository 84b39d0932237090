#include "simulator/install.hpp"

#include <array>

#include "exec/context.hpp"
#include "petsc/errors.hpp"
#include "petsccudamanaged.h"

namespace simulator {

using namespace cudamanaged;

namespace {

template <class Enum, std::size_t N>
bool choose(const char* option, const std::array<const char*, N>& names, Enum& value) {
  auto chosen = static_cast<PetscInt>(value);
  PetscBool set = PETSC_FALSE;
  call(PetscOptionsGetEList(nullptr, nullptr, option, names.data(), N, &chosen, &set));
  value = static_cast<Enum>(chosen);
  return set;
}

PetscInt number(const char* option, PetscInt value) {
  call(PetscOptionsGetInt(nullptr, nullptr, option, &value, nullptr));
  return value;
}

/// By GPU, of this rank.
std::vector<int> contexts;

/// All ranks are on one node, and so share the simulated cards.
void print_contexts() {
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, contexts.data(), static_cast<int>(contexts.size()), MPI_INT, MPI_SUM,
                         PETSC_COMM_WORLD));
  for (std::size_t gpu = 0; gpu < contexts.size(); ++gpu)
    call(PetscPrintf(PETSC_COMM_WORLD, "simulator: contexts on GPU %zu: %d\n", gpu, contexts[gpu]));
}

}  // namespace

void install_from_options() {
  Settings settings;
  if (!choose("-sim_profile", std::array{"linux", "wsl2", "wsl2-host", "no-managed", "no-driver"}, settings.profile))
    return;
  choose("-sim_schedule", std::array{"lazy", "eager", "random"}, settings.schedule);
  settings.seed = static_cast<unsigned>(number("-sim_seed", 1));
  settings.memory_bytes = static_cast<std::size_t>(number("-sim_mebibytes", 128)) << 20;
  const GpuCensus census = settings.profile == Profile::no_driver
                               ? GpuCensus{0, "no driver was found (simulated)"}
                               : GpuCensus{static_cast<int>(number("-sim_gpus", 1)), ""};
  const long failing_call = number("-sim_fail_rank", 0) == PetscGlobalRank ? number("-sim_fail_call", -1) : -1;
  const long dying_kernel = number("-sim_kill_kernel", -1);
  contexts.assign(census.count, 0);
  if (number("-sim_count_contexts", 0) != 0) call(PetscRegisterFinalize(entry<print_contexts>));
  override_driver({[census] { return GpuCensus(census); },
                   [=](int gpu) {
                     ++contexts.at(gpu);
                     auto made = std::make_unique<Simulator>(settings, gpu);
                     made->faults.fail_call_in = failing_call;
                     made->faults.kill_kernel_in = dying_kernel;
                     return made;
                   },
                   [census] { return VisibleGpus{std::max(census.count, 1), ""}; }, nullptr,
                   number("-sim_peer", 0) != 0 ? &default_stream : nullptr});
}

Simulator* current() { return dynamic_cast<Simulator*>(context().device->runtime.get()); }

}  // namespace simulator

PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_petsccudamanaged();

PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_cudamanagedsim() {
  return cudamanaged::guard(__func__, [] {
    simulator::install_from_options();
    cudamanaged::call(PetscDLLibraryRegister_petsccudamanaged());
  });
}
