#include "intrusions/ghost_scatter.hpp"

#include <petsc/private/vecimpl.h>

#include "intrusions/allocation_watch.hpp"
#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

std::size_t struct_bytes = 0;

bool holds() {
  OwnedVec plain;
  struct_bytes = size_allocated_for([&] {
    call(VecCreateMPIWithArray(PETSC_COMM_SELF, 1, 0, 0, nullptr, plain.out()));
    return plain->data;
  });
  const PetscInt ghost = 0;
  OwnedVec global;
  Vec local = nullptr;
  call(VecCreateGhost(PETSC_COMM_SELF, 2, 2, 1, &ghost, global.out()));
  call(VecGhostGetLocalForm(global, &local));
  PetscSF scatter = ghost_scatter_of(global, local);
  call(VecGhostRestoreLocalForm(global, &local));
  PetscInt leaves = 0;
  if (scatter) call(PetscSFGetGraph(scatter, nullptr, &leaves, nullptr, nullptr));
  return leaves == 1;
}

SelfTest self_test("a ghosted Vec keeps its scatter right after its local form", holds);

}  // namespace

PetscSF ghost_scatter_of(Vec global, Vec local) {
  self_test.require();
  void* const* const words = static_cast<void**>(global->data);
  for (std::size_t k = 0; k + 1 < struct_bytes / sizeof(void*); ++k) {
    auto* const next = static_cast<PetscSF>(words[k + 1]);
    if (words[k] == local && next && object(next)->classid == PETSCSF_CLASSID) return next;
  }
  return nullptr;
}

}  // namespace cudamanaged
