#include "solvers/register.hpp"
#include "mat/type.hpp"
#include "petsc/build_check.hpp"
#include "petsccudamanaged.h"
#include "vec/type.hpp"

using namespace cudamanaged;

namespace {

bool registered = false;

void forget_registration() { registered = false; }

}  // namespace

PetscErrorCode PetscCUDAManagedInitializePackage() {
  if (registered) return PETSC_SUCCESS;
  return guard(__func__, [] {
    require_same_build(PetscBuild::compiled_for(), PetscBuild::running());
    prepare_context();
    register_vec_types();
    register_mat_types();
    adapt_dense_constructor();
    register_factorisations();
    register_cg();
    register_bcgs();
    register_gmres();
    register_chebyshev();
    call(PetscRegisterFinalize(entry<forget_registration>));
    registered = true;
  });
}

/// What -dll_append calls, possibly before PetscInitialize() has finished.
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_petsccudamanaged() { return PetscCUDAManagedInitializePackage(); }
