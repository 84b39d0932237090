#include <cub/util_type.cuh>

#include "kernels/core/reduce.cuh"
#include "kernels/sweep/lu.hpp"

namespace cudamanaged {
namespace {

constexpr int factor_threads = 1024;

/// A warp takes each row below the pivot.
__global__ void __launch_bounds__(factor_threads) factor_full(const FactorLu kernel) {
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
__global__ void __launch_bounds__(FactorLu::max_rows) solve_full(const SolveTriangle kernel) {
  constexpr int batch = 8;  // Coefficients loaded together, ahead of the chain of unknowns.
  __shared__ cub::Uninitialized<Scalar[FactorLu::max_rows]> storage;
  Scalar* const known = storage.Alias();
  const int n = kernel.lu.pattern.rows;
  const Scalar* const a = kernel.lu.values;
  const bool lower = kernel.triangle == Triangle::lower;
  const auto unknown_at = [&](int step) { return lower != kernel.transposed ? step : n - 1 - step; };
  const int my_step = static_cast<int>(threadIdx.x);
  const int mine = unknown_at(min(my_step, n - 1));

  Scalar x = kernel.b[mine];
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
  if (my_step < n) kernel.x[mine] = x;
}

}  // namespace

int run_on_gpu(const FactorLu& kernel, const Gpu& gpu) {
  return start_grid(factor_full, kernel, gpu, 1, 0, factor_threads);
}

int run_on_gpu(const SolveTriangle& kernel, const Gpu& gpu) {
  const auto warps = static_cast<int>(blocks_for(kernel.lu.pattern.rows, warp_threads));
  return start_grid(solve_full, kernel, gpu, 1, 0, warps * warp_threads);
}

template int run_on_gpu(const Reduce<SuspectPivots>&, const Gpu&);

}  // namespace cudamanaged
