// The public calls of `fusedamg`.
#include "pc/amg/type.hpp"
#include "petsc/errors.hpp"

using namespace cudamanaged;

namespace {

template <class Change>
PetscErrorCode choose(const char* function, PC pc, const Change& change) {
  return guard(function, [&] {
    FusedAmgChoices choices = fused_amg_choices(pc);
    change(choices);
    choose_for_fused_amg(pc, choices);
  });
}

}  // namespace

PetscErrorCode PCFusedAMGSetThreshold(PC pc, PetscReal threshold) {
  return choose(__func__, pc, [=](FusedAmgChoices& choices) { choices.threshold = threshold; });
}

PetscErrorCode PCFusedAMGSetDegree(PC pc, PetscInt degree) {
  return choose(__func__, pc, [=](FusedAmgChoices& choices) { choices.degree = degree; });
}

PetscErrorCode PCFusedAMGSetFullPrecision(PC pc, PetscBool full) {
  return choose(__func__, pc, [=](FusedAmgChoices& choices) { choices.full_precision = full; });
}

PetscErrorCode PCFusedAMGSetRebuild(PC pc, PCFusedAMGRebuild when, PetscReal growth) {
  return choose(__func__, pc, [=](FusedAmgChoices& choices) {
    choices.rebuild = when;
    if (growth != PETSC_CURRENT) choices.growth = growth;
  });
}

PetscErrorCode PCFusedAMGGetHierarchy(PC pc, PetscInt* levels, PetscReal* grid_complexity,
                                      PetscReal* operator_complexity) {
  return guard(__func__, [&] {
    const FusedAmgShape shape = fused_amg_shape(pc);
    if (levels) *levels = shape.levels;
    if (grid_complexity) *grid_complexity = shape.grid_complexity;
    if (operator_complexity) *operator_complexity = shape.operator_complexity;
  });
}
