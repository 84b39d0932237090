// Settings that PETSc has a setter for, but no getter. A self-test finds each in its private struct, by setting it.
#pragma once

#include <petscksp.h>

namespace cudamanaged {

PetscReal richardson_scale(KSP richardson);
bool scales_itself(KSP richardson);
/// Whether CG has a radius or an objective target, or takes a complex matrix for symmetric.
bool has_other_variant(KSP cg);
/// The private struct of `stcg` and `nash`: their settings and their results, as plain numbers.
struct TrustRegion {
  PetscReal radius, step_norm, objective;
  PetscInt norm_type;
};
TrustRegion& trust_region_of(KSP ksp);
bool modifies_preconditioner(KSP fgmres);
PCFieldSplitSchurFactType schur_factorisation(PC fieldsplit);
PetscScalar schur_scale(PC fieldsplit);

}  // namespace cudamanaged
