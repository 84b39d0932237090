#include "pc/preconditioners.hpp"

#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

#include <petsc/private/pcimpl.h>

namespace cudamanaged {

void register_block_jacobi();
void register_factorisations();
void register_fused_amg();
void register_jacobi_set_up();
void register_multicolor_ordering();
void register_point_blocks();
void register_sor();

void wait_if_set_up_is_due(PC pc, std::optional<PutOffWaits>& waits) {
  if (!pc->setupcalled ||
      (!pc->reusepreconditioner && pc->pmat && state_number(pc->pmat) != petsc_version::state_at_set_up(pc)))
    waits.emplace(false);
}

void set_up_preconditioner(PC pc) {
  std::optional<PutOffWaits> waits;
  wait_if_set_up_is_due(pc, waits);
  call(PCSetUp(pc));
}

void register_preconditioners() {
  register_multicolor_ordering();
  register_jacobi_set_up();
  register_point_blocks();
  register_block_jacobi();
  register_factorisations();
  register_sor();
  register_fused_amg();
}

}  // namespace cudamanaged
