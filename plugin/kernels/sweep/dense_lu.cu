#include <cub/util_type.cuh>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/sweep/dense_lu.hpp"

namespace cudamanaged {
namespace {

constexpr int factor_threads = 1024;

/// A warp takes each row below the pivot.
__global__ void __launch_bounds__(factor_threads) factor_full(const FactorDense kernel) {
  const int n = kernel.lu.pattern.rows;
  Scalar* const a = kernel.lu.values;
  const int warp = static_cast<int>(threadIdx.x / warp_threads);
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  for (int k = 0; k < n; ++k) {
    const Scalar pivot = kernel.boost(a[k * n + k]);
    for (int row = k + 1 + warp; row < n; row += factor_threads / warp_threads) {
      const Scalar multiplier = a[row * n + k] / pivot;
      for (int column = k + 1 + lane; column < n; column += warp_threads)
        a[row * n + column] -= multiplier * a[k * n + column];
      __syncwarp();
      if (lane == 0) a[row * n + k] = multiplier;
    }
    __syncthreads();
    if (threadIdx.x == 0) a[k * n + k] = pivot;
  }
}

/// A thread keeps each unknown, and takes the others off it as they become known.
__global__ void __launch_bounds__(FactorDense::max_rows) solve_full(const SolveDense kernel) {
  constexpr int batch = 8;  // Coefficients loaded together, ahead of the chain of unknowns.
  __shared__ cub::Uninitialized<Scalar[FactorDense::max_rows]> storage;
  await_previous_kernel();
  if (kernel.gate && kernel.gate->coefficients.stopped) return;
  Scalar* const known = storage.Alias();
  const int n = kernel.lu.pattern.rows;
  const Scalar* const a = kernel.lu.values;
  const bool lower = kernel.half == Half::lower;
  const auto unknown_at = [&](int step) { return lower != kernel.transposed ? step : n - 1 - step; };
  const int my_step = static_cast<int>(threadIdx.x);
  const int mine = unknown_at(min(my_step, n - 1));

  Scalar x = kernel.b[kernel.b_index ? kernel.b_index[mine] : mine];
  const Scalar inverse = lower ? Scalar(1) : Scalar(1) / a[mine * n + mine];
  for (int first = 0; first < n; first += batch) {
    Scalar coefficients[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      const int other = unknown_at(min(first + k, n - 1));
      coefficients[k] = a[kernel.transposed ? other * n + mine : mine * n + other];
    }
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (first + k == my_step) known[my_step] = x *= inverse;
      __syncthreads();
      if (first + k < my_step) x -= coefficients[k] * known[first + k];
    }
  }
  if (my_step < n) kernel.x[kernel.x_index ? kernel.x_index[mine] : mine] = x;
}

}  // namespace

int run_on_gpu(const FactorDense& kernel, const Gpu& gpu) {
  return start_grid(factor_full, kernel, gpu, 1, 0, factor_threads);
}

int run_on_gpu(const SolveDense& kernel, const Gpu& gpu) {
  const auto warps = static_cast<int>(blocks_for(kernel.lu.pattern.rows, warp_threads));
  return start_early<solve_full>(kernel, gpu, 1, 0, warps * warp_threads);
}

}  // namespace cudamanaged
