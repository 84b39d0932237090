#include "pc/late_factorisations.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include <algorithm>

#include "mat/storage/identity.hpp"
#include "pc/factor_record.hpp"
#include "petsc/versions.hpp"

namespace cudamanaged {
namespace {

bool has_same_pivoting(PC pc, const MatFactorInfo& info) {
  MatFactorShiftType shift = MAT_SHIFT_NONE;
  PetscReal amount = 0;
  PetscReal zero_pivot = 0;
  call(PCFactorGetShiftType(pc, &shift));
  call(PCFactorGetShiftAmount(pc, &amount));
  call(PCFactorGetZeroPivot(pc, &zero_pivot));
  return static_cast<PetscReal>(shift) == info.shifttype && amount == info.shiftamount && zero_pivot == info.zeropivot;
}

/// Null unless all that the set-up would do is to factor new values by PETSc's own code.
Mat factor_to_refill(KSP ksp) {
  PC pc = ksp->pc;
  if (ksp->setupstage != KSP_SETUP_NEWMATRIX || !has_type(ksp, KSPPREONLY) || ksp->dmActive || !pc ||
      petsc_version::scales_diagonally(ksp) || !(has_type(pc, PCILU) || has_type(pc, PCICC)) || !pc->setupcalled ||
      pc->reusepreconditioner || pc->failedreason)
    return nullptr;
  Mat mat = pc->pmat;
  const PetscObjectState known = petsc_version::state_at_set_up(pc);
  if (is_ours(mat) || known < 0 || known == state_number(mat) ||
      mat->nonzerostate != petsc_version::nonzero_state_at_set_up(pc))
    return nullptr;
  Mat factor = nullptr;
  call(PCFactorGetMatrix(pc, &factor));
  const FactorRecord* const record = factor && factor != mat ? FactorRecord::of(factor) : nullptr;
  const bool is_petscs = record && factor->solvertype && std::string_view(factor->solvertype) == MATSOLVERPETSC;
  return is_petscs && has_same_pivoting(pc, record->info) ? factor : nullptr;
}

}  // namespace

bool LateFactorisations::has(PC pc) {
  return open_ && std::any_of(open_->left_out_.begin(), open_->left_out_.end(), [=](PC each) { return each == pc; });
}

void LateFactorisations::make_up() {
  if (!open_) return;
  for (PC pc : std::exchange(std::exchange(open_, nullptr)->left_out_, {})) call(PCSetUp(pc));
}

PetscErrorCode LateFactorisations::set_up(KSP ksp) {
  if (!open_ || !ksp) return onward<KSPSetUp>(ksp);
  Mat factor = nullptr;
  PetscErrorCode code = guard("KSPSetUp", [&] {
    factor = factor_to_refill(ksp);
    if (!factor) return;
    FactorRecord::note_late_values(factor, ksp->pc->pmat);
    open_->left_out_.push_back(Owned<PC, PCDestroy>::share(ksp->pc));
  });
  if (code != PETSC_SUCCESS) return code;
  if (!factor) return onward<KSPSetUp>(ksp);
  ksp->pc->reusepreconditioner = PETSC_TRUE;
  code = onward<KSPSetUp>(ksp);
  ksp->pc->reusepreconditioner = PETSC_FALSE;
  return code;
}

void LateFactorisations::redirect(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSetUp, set_up));
}

}  // namespace cudamanaged
