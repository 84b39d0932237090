#pragma once

#include <cuda_runtime.h>

#include "kernels/core/signal.hpp"
#include "runtime/kernel_loading.hpp"

namespace cudamanaged {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int most_resident_blocks = 2048 / block_threads;
#else
constexpr int most_resident_blocks = 1536 / block_threads;
#endif

inline unsigned blocks_for(std::size_t items, std::size_t per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

template <auto Entry>
inline const bool is_listed = list_kernel(reinterpret_cast<const void*>(Entry));

/// Has load_kernels_ahead() load the code of each file that includes this one, CUB's kernels too.
static __global__ void stand_for_file() {}
[[maybe_unused]] static const bool is_file_listed = list_kernel(reinterpret_cast<const void*>(stand_for_file));

/// Unlike <<<>>>, this returns the launch's own status and leaves other code's last error alone.
template <class K>
int start_grid(void (*entry)(K), const K& kernel, const Gpu& gpu, dim3 blocks, std::size_t shared_bytes = 0,
               int threads = block_threads) {
  void* arguments[] = {const_cast<K*>(&kernel)};
  return cudaLaunchKernel(entry, blocks, dim3(threads), arguments, shared_bytes, gpu.stream);
}

/// A kernel that start_early() launches must call this first, in every thread.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  // The trigger lets the next kernel in before this block ends. Every warp pays, so large grids do without.
  constexpr unsigned small_grid = 1024;
  if (gridDim.x * gridDim.y <= small_grid) cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// From Hopper on, the blocks take their places while the kernel before still runs. That hides the gap between the
/// two, and the launch costs the host less.
template <auto Entry, class K>
int start_early(const K& kernel, const Gpu& gpu, dim3 blocks, std::size_t shared_bytes = 0,
                int threads = block_threads) {
  static_cast<void>(is_listed<Entry>);
  // A new GPU may be running code for an old one, which would not wait.
  static int examined_device = -1;
  static bool awaits = false;
  if (examined_device != gpu.device) {
    cudaFuncAttributes compiled{};
    if (const cudaError_t status = cudaFuncGetAttributes(&compiled, Entry); status != cudaSuccess) return status;
    awaits = gpu.launches_early && compiled.ptxVersion >= 90;
    examined_device = gpu.device;
  }
  if (!awaits) return start_grid(Entry, kernel, gpu, blocks, shared_bytes, threads);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch{blocks, dim3(threads), shared_bytes, gpu.stream, &early, 1};
  return cudaLaunchKernelEx(&launch, Entry, kernel);
}

/// Counts this block in; true for the one that completes `expected`, which leaves the counter at zero.
__device__ inline bool arrives_last(unsigned* counter, unsigned expected) {
  return atomicInc(counter, expected - 1) == expected - 1;
}

/// Tells the host, if it is listening, that the grid has done its reading. Every thread must call it.
__device__ inline void signal_when_grid_ends(const Signal& signal) {
  if (!signal.words) return;
  __syncthreads();
  if (threadIdx.x == 0 && arrives_last(signal.arrivals, gridDim.x)) signal.send(0);
}

}  // namespace cudamanaged
