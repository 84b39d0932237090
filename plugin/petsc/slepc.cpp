#include "petsc/slepc.hpp"

#include <dlfcn.h>

#include <array>
#include <string_view>

#include "petsc/errors.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

using Basis = PetscObject;
using Constructor = PetscErrorCode (*)(Basis);

constexpr std::array<const char*, 2> kinds{"mat", "svec"};
std::array<Constructor, kinds.size()> originals{};

/// The plugin does not link SLEPc.
template <class... Args>
void call_slepc(const char* function, Args... args) {
  call(reinterpret_cast<PetscErrorCode (*)(Args...)>(dlsym(RTLD_DEFAULT, function))(args...));
}

template <std::size_t kind>
void construct(Basis basis) {
  VecType type = nullptr;
  call_slepc("BVGetVecType", basis, &type);
  if (type && std::string_view(type).find(VECCUDAMANAGED) != std::string_view::npos)
    return call_slepc("BVSetType", basis, "vecs");
  call(originals[kind](basis));
}

}  // namespace

void adapt_slepc_bases() {
  auto* const list = static_cast<PetscFunctionList*>(dlsym(RTLD_DEFAULT, "BVList"));
  if (!list) return;
  call_slepc("BVInitializePackage");
  const std::array<Constructor, kinds.size()> ours{entry<construct<0>>, entry<construct<1>>};
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    call(PetscFunctionListFind(*list, kinds[k], &originals[k]));
    call_slepc("BVRegister", kinds[k], ours[k]);
  }
}

}  // namespace cudamanaged
