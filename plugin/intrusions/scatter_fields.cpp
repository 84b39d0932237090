#include "intrusions/scatter_fields.hpp"

#include <petsc/private/vecimpl.h>

#include <array>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

bool holds() {
  static const void* asked_at = nullptr;
  static std::array<PetscScalar, 3> entries{};
  const OwnedVec from = probe_vector();
  const OwnedVec to = probe_vector();
  from->ops->getarrayreadandmemtype = [](Vec, const PetscScalar** array, PetscMemType* type) {
    asked_at = array;
    *array = entries.data();
    *type = PETSC_MEMTYPE_HOST;
    return PETSC_SUCCESS;
  };
  std::array<PetscInt, 3> order{2, 0, 1};
  OwnedIS indices;
  OwnedSF scatter;
  call(ISCreateGeneral(PETSC_COMM_SELF, 3, order.data(), PETSC_COPY_VALUES, indices.out()));
  call(VecScatterCreate(from, indices, to, nullptr, scatter.out()));
  call(VecScatterBegin(scatter, from, to, INSERT_VALUES, SCATTER_FORWARD));
  const bool stores_target = target_field(scatter) != nullptr;
  call(VecScatterEnd(scatter, from, to, INSERT_VALUES, SCATTER_FORWARD));
  bool remaps_show = true;
  for (int round = 0; round < 2; ++round) {
    const RemapStamp before = renew_remap_stamp(scatter);
    call(VecScatterRemap(scatter, order.data(), nullptr));
    remaps_show = remaps_show && remap_stamp(scatter) != before;
  }
  return asked_at == &source_field(scatter) && stores_target && remaps_show;
}

SelfTest self_test("a VecScatter gets its arrays straight into two fields of its own", holds);

}  // namespace

void require_known_scatters() { self_test.require(); }

// VecScatterRemap() sets both lengths to -1, and any negative length means unknown.
RemapStamp renew_remap_stamp(PetscSF scatter) {
  if (scatter->vscat.to_n == -1) scatter->vscat.to_n = -2;
  return remap_stamp(scatter);
}

void set_local_star_forest(PetscSF scatter, PetscErrorCode (*create)(PetscSF, PetscSF*)) {
  call(PetscSFDestroy(&scatter->vscat.lsf));
  scatter->ops->CreateLocalSF = create;
}

}  // namespace cudamanaged
