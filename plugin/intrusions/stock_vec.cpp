#include "intrusions/stock_vec.hpp"

#include <cuda_runtime_api.h>
#include <petscdevice.h>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

bool holds() {
#if defined(PETSC_HAVE_CUDA)
  if (!PetscDeviceInitialized(PETSC_DEVICE_CUDA)) return true;  // No stock Vec can exist.
  void* array = nullptr;
  require(cudaMalloc(&array, sizeof(PetscScalar)) == cudaSuccess, Failure::gpu, "CUDA failed to allocate a probe Vec");
  const std::unique_ptr<void, cudaError_t (*)(void*)> owned(array, cudaFree);
  OwnedVec vec;
  call(VecCreateSeqCUDAWithArray(PETSC_COMM_SELF, 1, 1, static_cast<PetscScalar*>(array), vec.out()));
  const auto* const fields = static_cast<PetscScalar* const*>(vec->spptr);
  return fields && fields[0] == array && !fields[1];
#else
  return true;
#endif
}

SelfTest self_test("a CUDA Vec's spptr leads to its device pointer, and then to the array that it owns", holds);

}  // namespace

void require_known_stock_arrays() { self_test.require(); }

}  // namespace cudamanaged
