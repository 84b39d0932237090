#include "intrusions/solver_settings.hpp"

#include <petsc/private/kspimpl.h>

#include "intrusions/allocation_watch.hpp"
#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

bool holds() {
  OwnedKSP ksp;
  call(KSPCreate(PETSC_COMM_SELF, ksp.out()));
  const SolverSettings settings(ksp, krylov_constructor(KSPCG));
  const bool default_at_first = !settings.of(ksp).empty() && settings.are_default(ksp);
  call(KSPCGUseSingleReduction(ksp, PETSC_TRUE));
  const bool sees_variant = !settings.are_default(ksp);
  call(KSPCGUseSingleReduction(ksp, PETSC_FALSE));
  const bool default_again = settings.are_default(ksp);
  call(KSPCGSetRadius(ksp, 1));
  return default_at_first && sees_variant && default_again && !settings.are_default(ksp);
}

SelfTest self_test("a KSP keeps its settings in the one struct that its constructor allocates", holds);

}  // namespace

SolverSettings::SolverSettings(KSP ksp, Constructor<KSP> construct) {
  self_test.require();
  require_complete_constructors();
  defaults_.resize(size_allocated_for([&] {
    call(construct(ksp));
    return ksp->data;
  }));
  defaults_ = of(ksp);
}

SolverSettings::Bytes SolverSettings::of(KSP ksp) const {
  const auto* const start = static_cast<const std::byte*>(ksp->data);
  return {start, start + defaults_.size()};
}

void SolverSettings::run(KSP ksp, PetscErrorCode (*operation)(KSP)) {
  const Bytes before = of(ksp);
  call(operation(ksp));
  const Bytes after = of(ksp);
  for (std::size_t k = 0; k < after.size(); ++k) {
    if (after[k] != before[k]) defaults_[k] = after[k];
  }
}

}  // namespace cudamanaged
