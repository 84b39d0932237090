#include "pc/preconditioners.hpp"

namespace cudamanaged {

OfferRecordable offer_identity, offer_jacobi;
void register_block_jacobi();
void register_factorisations();
void register_jacobi_set_up();

namespace {

struct Preconditioner {
  PCType type;
  OfferRecordable* offer;  ///< Null for one that cannot be recorded.
  void (*registration)();  ///< Null for one of PETSc's own that needs no help.
};

constexpr Preconditioner preconditioners[] = {
    {PCNONE, offer_identity, nullptr},
    {PCJACOBI, offer_jacobi, register_jacobi_set_up},
    {PCBJACOBI, nullptr, register_block_jacobi},
    {PCILU, nullptr, register_factorisations},  // ICC and LU come with it.
};

}  // namespace

std::unique_ptr<Recordable> recordable_preconditioner(const Application& application) {
  for (const Preconditioner& each : preconditioners) {
    if (each.offer && has_type(application.preconditioner, each.type)) return each.offer(application);
  }
  return nullptr;
}

void register_preconditioners() {
  for (const Preconditioner& each : preconditioners) {
    if (each.registration) each.registration();
  }
}

}  // namespace cudamanaged
