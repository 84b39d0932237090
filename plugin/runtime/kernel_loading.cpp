#include "runtime/kernel_loading.hpp"

#include <cuda_runtime_api.h>

#include <future>
#include <vector>

namespace cudamanaged {

static std::vector<const void*>& listed_kernels() {
  static std::vector<const void*> all;
  return all;
}

bool list_kernel(const void* entry) { return listed_kernels().emplace_back(entry) != nullptr; }

void load_kernels_ahead(int device) {
  // Its destructor waits for the thread, and runs before those of CUDA, which has started by now.
  static const std::future<void> loading = std::async(std::launch::async, [device] {
    cudaError_t status = cudaSetDevice(device);
    cudaFuncAttributes unused{};
    for (const void* const entry : listed_kernels()) {
      if (status == cudaSuccess) status = cudaFuncGetAttributes(&unused, entry);
    }
  });
}

}  // namespace cudamanaged
