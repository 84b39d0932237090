#include "intrusions/slepc_bases.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "intrusions/self_test.hpp"
#include "petsc/errors.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

using Basis = PetscObject;
using Constructor = PetscErrorCode (*)(Basis);

constexpr std::array<const char*, 2> kinds{"mat", "svec"};
std::array<Constructor, kinds.size()> originals{};

template <std::size_t kind>
void construct(Basis basis) {
  VecType type = nullptr;
  call_slepc("BVGetVecType", basis, &type);
  if (!names_our_type(type)) return call(originals[kind](basis));
  if (!make_slepc_basis || !make_slepc_basis(basis)) call_slepc("BVSetType", basis, "vecs");
}

/// Null unless the program has SLEPc.
PetscFunctionList* basis_list() {
  void* const programs_copy = dlsym(RTLD_DEFAULT, "BVList");  // SLEPc itself uses that one, if there is one.
  return static_cast<PetscFunctionList*>(programs_copy ? programs_copy : slepc_symbol("BVList"));
}

bool holds() {
  if (!basis_list()) return true;
  const PetscFunctionList list = *basis_list();  // NOLINT(misc-misplaced-const)
  return slepc_symbol("BVGetVecType") && std::all_of(kinds.begin(), kinds.end(), [list](const char* kind) {
           Constructor constructor = nullptr;
           call(PetscFunctionListFind(list, kind, &constructor));
           return constructor != nullptr;
         });
}

SelfTest self_test("its SLEPc lists the bases mat and svec in BVList", holds);

void set_type(Basis basis, const char* type) {
  adapt_slepc_bases();
  call_slepc("BVSetType", basis, type);
}

}  // namespace

void watch_slepc_bases(Redirections& redirections) {
  redirections.push_back(
      {"BVSetType", reinterpret_cast<void (*)()>(entry<set_type>), CUDAMANAGED_CALLERS_OF("BVSetType")});
}

void adapt_slepc_bases() {
  PetscFunctionList* const list = basis_list();
  if (!list) return;
  call_slepc("BVInitializePackage");
  self_test.require();
  const std::array<Constructor, kinds.size()> ours{entry<construct<0>>, entry<construct<1>>};
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    Constructor registered = nullptr;
    call(PetscFunctionListFind(*list, kinds[k], &registered));
    if (registered == ours[k]) continue;
    originals[k] = registered;
    call_slepc("BVRegister", kinds[k], ours[k]);
  }
}

}  // namespace cudamanaged
