// Sequential matrices on CSR arrays that PETSc does not own.
#pragma once

#include "kernels/spmv_layout.hpp"
#include "memory/array.hpp"
#include "memory/buffer.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// What such a matrix stands on. It lives as long as the matrix.
struct GivenCsr {
  OwnedCsr pattern;
  Scalar* values = nullptr;
  Array<Scalar> owned = {};           ///< Holds `values`, unless they are the user's.
  bool on_device_only = false;        ///< The host cannot reach `values`, so PETSc needs a copy.
  std::shared_ptr<Buffer> both = {};  ///< Those two copies.
};

/// An error unless the pattern is valid. Neither uses the queue nor touches `values`.
OwnedMat create_on_csr(std::unique_ptr<GivenCsr> given);

/// Null unless `values` is the host copy of a device array that the matrix was created on.
std::shared_ptr<Buffer> given_device_values(Mat mat, const PetscScalar* values);

}  // namespace cudamanaged
