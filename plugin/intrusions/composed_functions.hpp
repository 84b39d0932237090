// PETSc finds some of a type's functions by private names. The plugin replaces these, or calls the parent's.
#pragma once

#include <string>
#include <vector>

#include "petsc/handles.hpp"

namespace cudamanaged {

namespace function_name {

inline constexpr const char* store_values = "MatStoreValues_C";
inline constexpr const char* retrieve_values = "MatRetrieveValues_C";
inline constexpr const char* preallocate_coo = "MatSetPreallocationCOO_C";
inline constexpr const char* preallocate_coo_local = "MatSetPreallocationCOOLocal_C";
inline constexpr const char* set_values_coo = "MatSetValuesCOO_C";
inline constexpr const char* any_product = "MatProductSetFromOptions_anytype_C";
inline constexpr const char* factor_solver_type = "MatFactorGetSolverType_C";
inline constexpr const char* get_baij_array = "MatSeqBAIJGetArray_C";
inline constexpr const char* restore_baij_array = "MatSeqBAIJRestoreArray_C";
inline constexpr const char* cg_objective = "KSPCGGetObjFcn_C";
inline constexpr const char* gmres_happy_tolerance = "KSPGMRESSetHapTol_C";
inline constexpr const char* gmres_breakdown_tolerance = "KSPGMRESSetBreakdownTolerance_C";

/// The key of a function of the dense types, such as "DenseGetArray".
inline std::string of_dense(const char* function) { return concat("Mat", function, "_C"); }
/// The key of the function that chooses the algorithm for a product of these types.
std::string product_of(const std::vector<const char*>& types);
std::string conversion(const char* from, const char* to);

}  // namespace function_name

void require_known_function_names();

/// Null if the object has no function of that name.
template <class Function, class Handle>
Function composed(Handle handle, const char* name) {
  require_known_function_names();
  Function function = nullptr;
  call(PetscObjectQueryFunction(object(handle), name, &function));
  return function;
}

}  // namespace cudamanaged
