#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/core/sort.hpp"

namespace cudamanaged {
namespace {

template <class T>
cudaError_t bring_to_front(cub::DoubleBuffer<T>& halves, std::size_t size, Stream stream) {
  if (halves.selector == 0) return cudaSuccess;
  return cudaMemcpyAsync(halves.Alternate(), halves.Current(), size * sizeof(T), cudaMemcpyDeviceToDevice, stream);
}

}  // namespace

int run_on_gpu(const SortKeys& kernel, const Gpu& gpu) {
  const int size = static_cast<int>(kernel.size);
  std::size_t bytes = kernel.workspace_bytes();
  cub::DoubleBuffer<Key> keys(kernel.keys, kernel.spare_keys);
  cudaError_t status = cudaSuccess;
  if (kernel.payload) {
    cub::DoubleBuffer<std::int32_t> payload(kernel.payload, kernel.spare_payload);
    status = cub::DeviceRadixSort::SortPairs(kernel.workspace, bytes, keys, payload, size, 0, kernel.bits, gpu.stream);
    if (status == cudaSuccess) status = bring_to_front(payload, size, gpu.stream);
  } else {
    status = cub::DeviceRadixSort::SortKeys(kernel.workspace, bytes, keys, size, 0, kernel.bits, gpu.stream);
  }
  if (status == cudaSuccess) status = bring_to_front(keys, size, gpu.stream);
  if (status != cudaSuccess) return status;
  if (kernel.payload) {
    return cub::DeviceSelect::UniqueByKey(kernel.workspace, bytes, kernel.keys,
                                          thrust::counting_iterator<std::int32_t>(0), kernel.spare_keys,
                                          kernel.spare_payload, kernel.distinct, size, gpu.stream);
  }
  return cub::DeviceSelect::Unique(kernel.workspace, bytes, kernel.keys, kernel.spare_keys, kernel.distinct, size,
                                   gpu.stream);
}

}  // namespace cudamanaged
