#include <cub/device/device_scan.cuh>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/core/prefix_sums.hpp"

namespace cudamanaged {

int run_on_gpu(const PrefixSums& kernel, const Gpu& gpu) {
  std::size_t bytes = kernel.workspace_bytes();
  return cub::DeviceScan::ExclusiveSum(kernel.workspace, bytes, kernel.counts, kernel.counts, kernel.size, gpu.stream);
}

}  // namespace cudamanaged
