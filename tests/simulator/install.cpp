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
  override_driver({[census] { return GpuCensus(census); },
                   [=](int gpu) {
                     auto made = std::make_unique<Simulator>(settings, gpu);
                     made->faults.fail_call_in = failing_call;
                     made->faults.kill_kernel_in = dying_kernel;
                     return made;
                   },
                   number("-sim_peer", 0) != 0 ? &default_stream : nullptr});
}

Simulator* current() { return dynamic_cast<Simulator*>(context().device->runtime.get()); }

}  // namespace simulator

PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_petsccudamanaged();

PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_cudamanagedsim() {
  return cudamanaged::guard(__func__, [] {
    cudamanaged::call(PetscDLLibraryRegister_petsccudamanaged());
    simulator::install_from_options();
  });
}
