// What stands in for the folder `amg` where PETSc's scalars are complex.
#include "pc/amg/type.hpp"
#include "pc/preconditioners.hpp"

namespace cudamanaged {

#if defined(PETSC_USE_COMPLEX)
namespace {

void refuse(PC) { fail(Failure::unsupported, PCFUSEDAMG " needs a PETSc with real scalars. Use gamg"); }

}  // namespace

FusedAmgChoices fused_amg_choices(PC pc) {
  refuse(pc);
  return {};
}
void choose_for_fused_amg(PC pc, const FusedAmgChoices&) { refuse(pc); }
FusedAmgShape fused_amg_shape(PC pc) {
  refuse(pc);
  return {};
}
bool has_led_multigrid(PC) { return false; }

Prepare prepared_fused_amg(PC, bool) { return nullptr; }
void register_fused_amg() { call(PCRegister(PCFUSEDAMG, entry<refuse>)); }
#endif

}  // namespace cudamanaged
