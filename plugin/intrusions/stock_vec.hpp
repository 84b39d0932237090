// PETSc's CUDA types take a Vec's device pointer from the struct at its `spptr`, whose header does not compile outside
// PETSc. The plugin puts a struct there that starts alike.
#pragma once

#include <petsc/private/vecimpl.h>

#include <array>

namespace cudamanaged {

/// The two leading fields of stock code's struct, then zeros for the fields that the plugin does not support.
struct StockArrays {
  PetscScalar* device = nullptr;
  PetscScalar* allocated = nullptr;  ///< Stock code's own copy of an array that has no device address.
  std::array<void*, 16> rest{};
};

/// An error unless stock code's struct starts as StockArrays does. Call it once PETSc has started its GPU.
void require_known_stock_arrays();

/// Does nothing in a PETSc without CUDA. Null leaves stock code nothing to find.
inline void show_to_stock_types([[maybe_unused]] Vec vec, [[maybe_unused]] StockArrays* arrays) {
#if defined(PETSC_HAVE_CUDA)
  vec->spptr = arrays;
#endif
}

}  // namespace cudamanaged
