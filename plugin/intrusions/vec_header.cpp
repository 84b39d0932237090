#include "intrusions/vec_header.hpp"

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

bool holds() {
  const OwnedVec vec = probe_vector();
  PetscScalar* own = nullptr;
  call(VecGetArray(vec, &own));
  call(VecRestoreArray(vec, nullptr));
  const PetscScalar other[3] = {};
  call(VecPlaceArray(vec, other));
  const VecHeader placed = header_of(vec);
  call(VecResetArray(vec));

  OwnedVec bare;
  call(VecCreate(PETSC_COMM_SELF, bare.out()));
  call(VecSetSizes(bare, 3, 3));
  call(PetscLayoutSetUp(bare->map));
  become_standard_without_array(bare, VECSEQ);
  return placed.array == other && placed.array_allocated == own && placed.unplacedarray == own && bare->map->n == 3 &&
         !header_of(bare).array_allocated && !shares_allocation(vec);
}

SelfTest self_test("a standard Vec's data starts with VECHEADER", holds);

}  // namespace

void require_known_vec_header() { self_test.require(); }

// The constructor sees an empty layout, and so allocates nothing.
void become_standard_without_array(Vec vec, VecType type) {
  self_test.require();
  _n_PetscLayout empty = *vec->map;
  empty.n = empty.N = empty.oldn = empty.oldN = 0;
  PetscLayout layout = std::exchange(vec->map, &empty);
  const PetscErrorCode code = VecSetType(vec, type);
  vec->map = layout;
  call(code);
  call(PetscFree(header_of(vec).array_allocated));
}

// A Vec that owns its siblings' arrays refuses VecReplaceArray(), by an operation of its own.
bool shares_allocation(Vec vec) {
  OwnedVec plain;
  call(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, 0, nullptr, plain.out()));
  return vec->ops->replacearray != plain->ops->replacearray;
}

}  // namespace cudamanaged
