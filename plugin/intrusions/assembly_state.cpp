#include "intrusions/assembly_state.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

PetscObjectState raises_in(Mat mat, const std::function<void()>& work) {
  const PetscObjectState before = state_number(mat);
  work();
  return state_number(mat) - before;
}

bool forgets_inverted_blocks() {
  const OwnedMat mat = probe_matrix(MATSEQBAIJ, 1);
  const PetscScalar* inverses = nullptr;
  call(MatInvertBlockDiagonal(mat, &inverses));
  call(MatScale(mat, 2));
  forget_inverted_blocks(mat);
  call(MatInvertBlockDiagonal(mat, &inverses));
  return inverses[0] == PetscScalar(0.5);
}

bool holds() {
  const OwnedMat mat = probe_matrix(MATSEQAIJ, 1);
  mat->ops->scale = [](Mat, PetscScalar) { return PETSC_SUCCESS; };
  mat->ops->zeroentries = [](Mat) { return PETSC_SUCCESS; };
  const PetscInt assemblies = mat->num_ass;
  const auto assemble = [&] {
    call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
    call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  };
  const OwnedMat unallocated = probe_matrix(MATSEQAIJ);
  call(MatSetSizes(unallocated, 1, 1, 1, 1));
  call(MatSetUp(unallocated));
  return raises_in(mat, [&] { call(MatScale(mat, 2)); }) == 1 &&
         raises_in(mat, [&] { call(MatZeroEntries(mat)); }) == 1 && raises_in(mat, assemble) == 1 &&
         mat->num_ass == assemblies + 1 && mat->ass_nonzerostate == mat->nonzerostate &&
         collects_entries(unallocated) && !collects_entries(mat) && forgets_inverted_blocks();
}

SelfTest self_test(
    "an edit or an assembly raises a matrix's state by one, and BAIJ's first assembly drops its inverses", holds);

}  // namespace

void require_known_state_counts() { self_test.require(); }

bool collects_entries(Mat mat) { return mat->hash_active; }

void collect_entries_again(Mat mat) {
  mat->hash_active = PETSC_FALSE;
  call(MatSetUp(mat));
}

bool assembly_may_compact(Mat mat) { return !mat->was_assembled || mat->ass_nonzerostate != mat->nonzerostate; }

void assemble_unseen(Mat mat, PetscObjectState old_pattern) {
  const PetscInt assemblies = std::exchange(mat->num_ass, 0);
  call(PetscOptionsPushCreateViewerOff(PETSC_TRUE));
  PetscErrorCode code = MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY);
  if (code == PETSC_SUCCESS) code = MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY);
  call(PetscOptionsPopCreateViewerOff());  // Also after an error, or the user's monitors would stay off.
  mat->num_ass = assemblies;
  call(code);
  mat->nonzerostate = std::max(mat->nonzerostate, old_pattern + 1);
}

void forget_inverted_blocks(Mat mat) {
  static const auto end_assembly = probe_matrix(MATSEQBAIJ)->ops->assemblyend;
  const PetscBool was_assembled = std::exchange(mat->was_assembled, PETSC_FALSE);
  const PetscErrorCode code = end_assembly(mat, MAT_FINAL_ASSEMBLY);
  mat->was_assembled = was_assembled;
  call(code);
}

bool may_receive_entries(Mat mat) {
  return !mat->nooffprocentries &&
         mat->stash.nrecvs + mat->stash.nrecvranks + mat->bstash.nrecvs + mat->bstash.nrecvranks > 0;
}

void note_pattern_compact(Mat mat) {
  if (mat->num_ass == 0) mat->ass_nonzerostate = mat->nonzerostate;
}

}  // namespace cudamanaged
