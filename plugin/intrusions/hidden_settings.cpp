#include "intrusions/hidden_settings.hpp"
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include "intrusions/allocation_watch.hpp"
#include "intrusions/self_test.hpp"
#include "intrusions/struct_bytes.hpp"
#include "petsc/versions.hpp"

namespace cudamanaged {

namespace {

/// An object of one type, and the size of its private struct.
template <class Handle, PetscErrorCode (*Destroy)(Handle*)>
struct Probe {
  Probe(PetscErrorCode (*create)(MPI_Comm, Handle*), PetscErrorCode (*set_type)(Handle, const char*),
        const char* type) {
    call(create(PETSC_COMM_SELF, object.out()));
    bytes = size_allocated_for([&] {
      call(set_type(object, type));
      return object->data;
    });
  }

  Owned<Handle, Destroy> object;
  std::size_t bytes = 0;
};

template <class T>
struct Setting {
  /// Looks for the field that follows the setter through two values.
  template <class Probed, class Set>
  bool find(const Probed& probe, const Set& set, T one, T another) {
    const auto follows = [&](T value) {
      call(set(probe.object.get(), value));
      return read_at<T>(probe.object->data, offset) == value;
    };
    const std::vector<std::byte> fresh(static_cast<std::byte*>(probe.object->data),
                                       static_cast<std::byte*>(probe.object->data) + probe.bytes);
    for (offset = 0; offset + sizeof(T) <= probe.bytes; offset += alignof(T)) {
      usual = read_at<T>(fresh.data(), offset);
      if (follows(one) && follows(another)) return true;
    }
    return false;
  }

  std::size_t offset = 0;
  T usual{};  ///< In a new object.
};

PetscErrorCode modify_nothing(KSP, PetscInt, PetscInt, PetscReal, void*) { return PETSC_SUCCESS; }
using Modify = decltype(&modify_nothing);

Setting<PetscReal> scale, radius, objective;
Setting<PetscBool> self_scale;
Setting<KSPCGType> cg_type;
Setting<Modify> modify;
Setting<PCFieldSplitSchurFactType> factorisation;
Setting<PetscScalar> complement_scale;

bool has_trust_region(KSPType type) {
  const Probe<KSP, KSPDestroy> probe(KSPCreate, KSPSetType, type);
  if (probe.bytes != sizeof(TrustRegion)) return false;
  auto& region = *static_cast<TrustRegion*>(probe.object->data) = {0, 2, 3, 0};
  PetscReal step_norm = 0;
  PetscReal reached = 0;
  call(KSPCGSetRadius(probe.object, 5));
  call(KSPCGGetNormD(probe.object, &step_norm));
  call(KSPCGGetObjFcn(probe.object, &reached));
  return region.radius == 5 && step_norm == 2 && reached == 3;
}

bool holds() {
  const Probe<KSP, KSPDestroy> richardson(KSPCreate, KSPSetType, KSPRICHARDSON);
  const Probe<KSP, KSPDestroy> cg(KSPCreate, KSPSetType, KSPCG);
  const Probe<KSP, KSPDestroy> fgmres(KSPCreate, KSPSetType, KSPFGMRES);
  const Probe<PC, PCDestroy> split(PCCreate, PCSetType, PCFIELDSPLIT);
  call(PCFieldSplitSetType(split.object, PC_COMPOSITE_SCHUR));
  return has_trust_region(KSPSTCG) && has_trust_region(KSPNASH) &&
         scale.find(richardson, KSPRichardsonSetScale, 2, 3) &&
         self_scale.find(richardson, KSPRichardsonSetSelfScale, PETSC_TRUE, PETSC_FALSE) &&
         radius.find(cg, KSPCGSetRadius, 2, 3) && objective.find(cg, KSPCGSetObjectiveTarget, -2, -3) &&
         cg_type.find(cg, KSPCGSetType, KSP_CG_SYMMETRIC, KSP_CG_HERMITIAN) &&
         modify.find(fgmres, petsc_version::set_modification, modify_nothing, nullptr) &&
         factorisation.find(split, PCFieldSplitSetSchurFactType, PC_FIELDSPLIT_SCHUR_FACT_LOWER,
                            PC_FIELDSPLIT_SCHUR_FACT_UPPER) &&
         complement_scale.find(split, PCFieldSplitSetSchurScale, 2, 3);
}

SelfTest self_test("Solvers keep each setting in a field of their private struct", holds);

template <class T, class Handle>
T value_of(const Setting<T>& setting, Handle handle) {
  self_test.require();
  return read_at<T>(handle->data, setting.offset);
}

template <class T, class Handle>
bool is_changed(const Setting<T>& setting, Handle handle) {
  const T value = value_of(setting, handle);
  return value != setting.usual;
}

}  // namespace

PetscReal richardson_scale(KSP richardson) { return value_of(scale, richardson); }
bool scales_itself(KSP richardson) { return is_changed(self_scale, richardson); }

bool has_other_variant(KSP cg) {
  return is_changed(radius, cg) || is_changed(objective, cg) || (PetscDefined(USE_COMPLEX) && is_changed(cg_type, cg));
}

TrustRegion& trust_region_of(KSP ksp) {
  self_test.require();
  return *static_cast<TrustRegion*>(ksp->data);
}

bool modifies_preconditioner(KSP fgmres) { return is_changed(modify, fgmres); }
PCFieldSplitSchurFactType schur_factorisation(PC fieldsplit) { return value_of(factorisation, fieldsplit); }
PetscScalar schur_scale(PC fieldsplit) { return value_of(complement_scale, fieldsplit); }

}  // namespace cudamanaged
