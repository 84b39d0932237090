#include "intrusions/worn_names.hpp"

#include "intrusions/self_test.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

bool holds() {
  const OwnedMat mat = probe_matrix(MATMPIAIJ, 1);
  wear_type_name(object(mat.get()), MATMPIAIJCUDAMANAGED);
  Mat diagonal = nullptr;
  call(MatMPIAIJGetSeqAIJ(mat, &diagonal, nullptr, nullptr));

  const PetscInt ghost = 0;
  OwnedVec vec;
  call(VecCreateGhost(PETSC_COMM_SELF, 1, 1, 1, &ghost, vec.out()));
  if (petsc_version::ghosts_accept_subtypes) wear_type_name(object(vec.get()), VECMPICUDAMANAGED);
  Vec local = nullptr;
  call(VecGhostGetLocalForm(vec, &local));
  const bool has_local_form = local != nullptr;
  call(VecGhostRestoreLocalForm(vec, &local));
  return diagonal && has_base_type(mat.get(), MATMPIAIJ) && has_local_form;
}

SelfTest self_test("a type whose name starts with another's is treated as that type's subclass", holds);

}  // namespace

void wear_type_name(PetscObject object, const char* name) {
  self_test.require();
  call(PetscObjectChangeTypeName(object, name));
}

}  // namespace cudamanaged
