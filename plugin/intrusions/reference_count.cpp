#include "intrusions/reference_count.hpp"

#include <petsc/private/vecimpl.h>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

bool holds() {
  static PetscInt seen = 0;
  OwnedVec vec = probe_vector();
  const auto destroy = std::exchange(vec->ops->destroy, [](Vec self) -> PetscErrorCode {
    seen = object(self)->refct;
    return PETSC_ERR_USER;
  });
  Vec handle = vec;
  seen = -1;
  const bool refused = VecDestroy(&handle) != PETSC_SUCCESS && seen == 0;
  cancel_destruction(object(vec.get()));
  vec->ops->destroy = destroy;
  return refused;
}

SelfTest self_test("an object's reference count is zero while it is being destroyed", holds);

}  // namespace

bool is_being_destroyed(PetscObject object) {
  self_test.require();
  return object->refct == 0;
}

void cancel_destruction(PetscObject object) {
  if (is_being_destroyed(object)) object->refct = 1;
}

}  // namespace cudamanaged
