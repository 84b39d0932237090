// Sequential matrices on CSR arrays that PETSc does not own.
#pragma once

#include "kernels/sparse/csr.hpp"
#include "memory/array.hpp"
#include "memory/buffer.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// What such a matrix stands on. It lives as long as the matrix.
struct GivenCsr {
  static constexpr const char* attached_as = "cudamanaged_given_csr";

  OwnedCsr pattern;
  Scalar* values = nullptr;
  Array<Scalar> owned = {};           ///< Holds `values`, unless they are the user's.
  bool on_device_only = false;        ///< The host cannot reach `values`, so PETSc needs a copy.
  std::shared_ptr<Buffer> both = {};  ///< The buffer that pairs the user's values with PETSc's.
};

/// Null unless `values` is the host copy of a device array that the matrix was created on.
std::shared_ptr<Buffer> given_device_values(Mat mat, const PetscScalar* values);

}  // namespace cudamanaged
