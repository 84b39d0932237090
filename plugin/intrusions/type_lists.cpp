#include "intrusions/type_lists.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/sfimpl.h>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

template <class Handle>
Constructor<Handle> find_in(PetscFunctionList list, const char* type) {
  Constructor<Handle> constructor = nullptr;
  call(PetscFunctionListFind(list, type, &constructor));
  return constructor;
}

bool holds() {
  OwnedKSP direct;
  call(KSPCreate(PETSC_COMM_SELF, direct.out()));
  const Constructor<KSP> construct = krylov_constructor(KSPCG);
  if (!construct || !star_forest_constructor(PETSCSFBASIC)) return false;
  call(construct(direct));
  const OwnedKSP typed = probe_solver(KSPCG);
  return direct->data && direct->ops->solve == typed->ops->solve && direct->ops->setup == typed->ops->setup;
}

SelfTest self_test("the constructor in a list of types sets up all of that type", holds);

}  // namespace

Constructor<KSP> krylov_constructor(KSPType type) {
  call(KSPInitializePackage());
  return find_in<KSP>(KSPList, type);
}

Constructor<PC> preconditioner_constructor(PCType type) {
  call(PCInitializePackage());
  return find_in<PC>(PCList, type);
}

Constructor<TS> stepper_constructor(TSType type) {
  call(TSInitializePackage());
  return find_in<TS>(TSList, type);
}

Constructor<PetscSF> star_forest_constructor(PetscSFType type) {
  call(PetscSFInitializePackage());
  return find_in<PetscSF>(PetscSFList, type);
}

void require_complete_constructors() { self_test.require(); }

}  // namespace cudamanaged
