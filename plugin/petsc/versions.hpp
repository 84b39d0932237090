// Everything that depends on PETSc's version.
#pragma once

#include <petscksp.h>

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include "petsc/errors.hpp"

#if PETSC_VERSION_LT(3, 23, 0)
#error "cudamanaged needs PETSc 3.23 or later"
#endif

namespace cudamanaged::petsc_version {

/// Before this, VecGhost*() accepts only a Vec whose type is named exactly "mpi".
inline constexpr bool ghosts_accept_subtypes = PETSC_VERSION_GE(3, 25, 0);

/// Whether a product's destroy function is given the address of its data pointer, or the pointer.
inline constexpr bool product_destroy_takes_address = PETSC_VERSION_GE(3, 25, 0);

/// Whether MatRetrieveValues() raises the matrix's state.
inline constexpr bool retrieving_raises_state = PETSC_VERSION_GE(3, 26, 0);

/// What VecPointwiseDivide() makes of 0 / 0.
inline constexpr int zero_by_zero = PETSC_VERSION_GE(3, 26, 0) ? 1 : 0;

/// Supports MatGetCurrentMemType(), which came with 3.24.
template <class Ops>
void set_memory_type_op([[maybe_unused]] Ops& ops, [[maybe_unused]] PetscErrorCode (*get)(Mat, PetscMemType*)) {
#if PETSC_VERSION_GE(3, 24, 0)
  ops.getcurrentmemtype = get;
#endif
}

/// Fills the result of a failed solve with infinities.
inline void mark_as_failed(Mat result) {
#if PETSC_VERSION_GE(3, 26, 0)
  call(MatFlag(result, 1));
#else
  call(MatSetInf(result));
#endif
}

inline bool scales_diagonally([[maybe_unused]] PC preconditioner) {
  PetscBool scaled = PETSC_FALSE;
#if PETSC_VERSION_LT(3, 26, 0)
  call(PCGetDiagonalScale(preconditioner, &scaled));
#endif
  return scaled;
}

/// Whether KSPSolve() scales the system, or the preconditioner does.
inline bool scales_diagonally(KSP ksp) {
#if PETSC_VERSION_LT(3, 26, 0)
  if (ksp->dscale) return true;
#endif
  return scales_diagonally(ksp->pc);
}

/// The state that the PC's matrix had at the latest set-up.
inline PetscObjectState& state_at_set_up(PC pc) {
#if PETSC_VERSION_GE(3, 26, 0)
  return pc->matstate.state;
#else
  return pc->matstate;
#endif
}

inline PetscObjectState nonzero_state_at_set_up(PC pc) {
#if PETSC_VERSION_GE(3, 26, 0)
  return pc->matstate.nonzerostate;
#else
  return pc->matnonzerostate;
#endif
}

/// Gives FGMRES a function that it calls before each application of the preconditioner.
inline PetscErrorCode set_modification(KSP fgmres,
                                       PetscErrorCode (*modify)(KSP, PetscInt, PetscInt, PetscReal, void*)) {
#if PETSC_VERSION_GE(3, 25, 0)
  return KSPFlexibleSetModifyPC(fgmres, modify, nullptr, nullptr);
#else
  return KSPFGMRESSetModifyPC(fgmres, modify, nullptr, nullptr);
#endif
}

/// Whether each solve asks the KSP's DM for its right-hand side.
inline bool computes_right_side(KSP ksp) {
#if PETSC_VERSION_GE(3, 25, 0)
  if ((ksp->dmActive & KSP_DMACTIVE_RHS) == 0) return false;
#endif
  KSPComputeRHSFn* compute = nullptr;
  if (ksp->dmActive) call(DMKSPGetComputeRHS(ksp->dm, &compute, nullptr));
  return compute != nullptr;
}

/// Classical Gram-Schmidt with no refinement.
inline bool uses_plain_gram_schmidt(KSP gmres) {
#if PETSC_VERSION_GE(3, 26, 0)
  KSPOrthogonalizationFn* method = nullptr;
  KSPOrthogonalizationCGSRefinementType refinement{};
  call(KSPOrthogonalizationGet(gmres, &method));
  call(KSPOrthogonalizationGetCGSRefinementType(gmres, &refinement));
  return method == KSPOrthogonalizationClassicalGramSchmidt && refinement == KSP_ORTHOGONALIZATION_CGS_REFINE_NEVER;
#else
  PetscErrorCode (*method)(KSP, PetscInt) = nullptr;
  KSPGMRESCGSRefinementType refinement{};
  call(KSPGMRESGetOrthogonalization(gmres, &method));
  call(KSPGMRESGetCGSRefinementType(gmres, &refinement));
  return method == KSPGMRESClassicalGramSchmidtOrthogonalization && refinement == KSP_GMRES_CGS_REFINE_NEVER;
#endif
}

}  // namespace cudamanaged::petsc_version
