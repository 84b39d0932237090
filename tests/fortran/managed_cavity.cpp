// Linked into the Fortran cavity, on one rank of the simulator's wsl2-host profile. Gives its ALLOCATE statements
// managed memory, as nvfortran -stdpar=gpu does, and fails unless lent arrays cross the bus once a call.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's --wrap chooses these names
#include <petscksp.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "exec/context.hpp"
#include "petsc/errors.hpp"
#include "petsccudamanaged.h"
#include "simulator/install.hpp"

extern "C" {
void* __real_malloc(std::size_t bytes);
void __real_free(void* block);
void __real_kspsolve_(KSP* ksp, Vec* b, Vec* x, PetscErrorCode* code);
void __real_matsetvaluescoo_(Mat* mat, PetscScalar* values, InsertMode* mode, PetscErrorCode* code);
}

namespace {

using namespace cudamanaged;
using simulator::Crossings;

constexpr std::size_t least_managed_bytes = 1024;

std::set<void*> live;
std::set<void*> freed_with_petsc;
int assemblies = 0;
int warm_steps = 0;
Crossings at_step_start;

Crossings since(const Crossings& before) {
  simulator::current()->wait_for_device();
  const Crossings& now = simulator::current()->managed_crossings();
  return {now.to_device - before.to_device, now.to_host - before.to_host};
}

void expect_crossings(const char* what, const Crossings& seen, PetscCount to_device, PetscCount to_host) {
  if (seen.to_device == to_device * sizeof(PetscScalar) && seen.to_host == to_host * sizeof(PetscScalar)) return;
  std::fputs(concat(what, " moved ", seen.to_device, " and ", seen.to_host, " bytes, for ", to_device, " and ", to_host,
                    " entries\n")
                 .c_str(),
             stderr);
  std::_Exit(EXIT_FAILURE);
}

void finish() {
  require(warm_steps > 0, Failure::wrong_state, "No warm step was checked");
  for (void* block : live) simulator::current()->release(MemoryKind::managed, block);
  freed_with_petsc = std::exchange(live, {});
}

/// A step has two assemblies. Its other calls on lent arrays are the solves for three velocities and for pressure,
/// three on the diagonal, and a norm. The ghost planes between the velocities travel with them.
void check_step(PetscCount values, PetscCount cells) {
  if (assemblies++ % 2 != 0) return;
  if (assemblies > 4) {
    const auto ghosts = static_cast<PetscCount>(4 * std::lround(std::pow(cells, 2.0 / 3)));
    expect_crossings("A warm step", since(at_step_start), 2 * values + (3 * 2 + 1 + 2 + 1) * cells + ghosts,
                     (4 + 2) * cells + ghosts);
    ++warm_steps;
  }
  at_step_start = since({});
}

}  // namespace

extern "C" {

void* __wrap_malloc(std::size_t bytes) {
  if (bytes < least_managed_bytes || !PetscInitializeCalled || PetscFinalizeCalled) return __real_malloc(bytes);
  simulator::Simulator& gpu = *simulator::current();
  if (live.empty()) call(PetscRegisterFinalize(entry<finish>));
  return *live.insert(gpu.allocate(MemoryKind::managed, bytes)).first;
}

void __wrap_free(void* block) {
  if (live.erase(block) > 0) return simulator::current()->release(MemoryKind::managed, block);
  if (freed_with_petsc.count(block) == 0) __real_free(block);
}

void __wrap_kspsolve_(KSP* ksp, Vec* b, Vec* x, PetscErrorCode* code) {
  PetscInt cells = 0;
  PetscBool has_guess = PETSC_FALSE;
  call(VecGetLocalSize(*x, &cells));
  call(KSPGetInitialGuessNonzero(*ksp, &has_guess));
  const Crossings before = since({});
  __real_kspsolve_(ksp, b, x, code);
  if (assemblies > 2) expect_crossings("A solve", since(before), PetscCount{has_guess ? 2 : 1} * cells, cells);
}

void __wrap_matsetvaluescoo_(Mat* mat, PetscScalar* values, InsertMode* mode, PetscErrorCode* code) {
  PetscCount count = 0;
  PetscInt cells = 0;
  call(MatCUDAManagedGetCOOCount(*mat, &count));
  call(MatGetLocalSize(*mat, &cells, nullptr));
  check_step(count, cells);
  const Crossings before = since({});
  __real_matsetvaluescoo_(mat, values, mode, code);
  expect_crossings("An assembly", since(before), count, 0);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
