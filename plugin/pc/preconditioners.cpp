#include "pc/preconditioners.hpp"

#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

#include <petsc/private/pcimpl.h>

namespace cudamanaged {

OfferRecordable offer_identity, offer_jacobi, offer_point_blocks, offer_block_jacobi, offer_factors, offer_sor,
    offer_inner_solver, offer_fused_amg;
void register_block_jacobi();
void register_factorisations();
void register_fused_amg();
void register_jacobi_set_up();
void register_multicolor_ordering();
void register_point_blocks();
void register_sor();

namespace {

struct Preconditioner {
  PCType type;
  OfferRecordable* offer;
  void (*registration)();  ///< Null for one of PETSc's own that needs no help.
};

constexpr Preconditioner preconditioners[] = {
    {PCNONE, offer_identity, nullptr},
    {PCJACOBI, offer_jacobi, register_jacobi_set_up},
    {PCPBJACOBI, offer_point_blocks, register_point_blocks},  // That of vpbjacobi too.
    {PCVPBJACOBI, offer_point_blocks, nullptr},
    {PCBJACOBI, offer_block_jacobi, register_block_jacobi},
    {PCILU, offer_factors, register_factorisations},  // Those of ICC and LU too.
    {PCICC, offer_factors, nullptr},
    {PCLU, offer_factors, nullptr},
    {PCSOR, offer_sor, register_sor},
    {PCFUSEDAMG, offer_fused_amg, register_fused_amg},
    {PCKSP, offer_inner_solver, nullptr},
};

}  // namespace

std::unique_ptr<Recordable> recordable_preconditioner(const Application& application) {
  for (const Preconditioner& each : preconditioners) {
    if (has_type(application.preconditioner, each.type)) return each.offer(application);
  }
  return nullptr;
}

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
  for (const Preconditioner& each : preconditioners) {
    if (each.registration) each.registration();
  }
}

}  // namespace cudamanaged
