#include <algorithm>
#include <cub/warp/warp_reduce.cuh>

#include "kernels/core/grid_reduce.cuh"
#include "kernels/dense/projection.hpp"

namespace cudamanaged {
namespace {

constexpr int warps = block_threads / warp_threads;
constexpr int rows_each = sizeof(Scalar) > sizeof(double) ? 1 : 2;
constexpr int tile_rows = rows_each * warp_threads;
constexpr int resident_blocks = 3;

/// A block takes a tile of rows at a time. Each warp keeps up to `Held` of the tile's columns in registers, from the
/// combination to the products.
template <int Held>
__global__ void __launch_bounds__(block_threads, resident_blocks) project(const ProjectOnColumns kernel) {
  using WarpReduce = cub::WarpReduce<Scalar>;
  __shared__ cub::Uninitialized<Scalar[2][warps][tile_rows]> shares;
  __shared__ typename WarpReduce::TempStorage scratch[warps];
  await_previous_kernel();
  const Panel& panel = kernel.columns;
  const unsigned warp = threadIdx.x / warp_threads;
  const unsigned lane = threadIdx.x % warp_threads;
  Scalar sums[Held + 1] = {};

  // A pass that writes y goes forward, and the others backward, so that each starts with what the last left in L2.
  const std::size_t tiles = (panel.rows + tile_rows - 1) / tile_rows;
  for (std::size_t tile = blockIdx.x, turn = 0; tile < tiles; tile += gridDim.x, turn ^= 1) {
    const std::size_t first = (kernel.combines ? tile : tiles - 1 - tile) * tile_rows + lane;
    Scalar held[rows_each][Held];
    Scalar y[rows_each];
#pragma unroll
    for (int r = 0; r < rows_each; ++r) {
      const std::size_t row = first + r * std::size_t{warp_threads};
      y[r] = row < panel.rows && !is_zero(kernel.beta) ? kernel.y[row] : Scalar(0);
#pragma unroll
      for (int k = 0; k < Held; ++k) {
        const unsigned column = k * warps + warp;
        held[r][k] = row < panel.rows && column < panel.columns ? panel.at[column * panel.stride + row] : Scalar(0);
      }
    }
    if (kernel.combines) {
      auto& share = shares.Alias()[turn];
#pragma unroll
      for (int r = 0; r < rows_each; ++r) {
        Scalar part = warp == 0 ? kernel.beta * y[r] : Scalar(0);
#pragma unroll
        for (int k = 0; k < Held; ++k) part += kernel.weights.at[k * warps + warp] * held[r][k];
        share[warp][r * warp_threads + lane] = part;
      }
      __syncthreads();
#pragma unroll
      for (int r = 0; r < rows_each; ++r) {
        y[r] = Scalar(0);
#pragma unroll
        for (const auto& each : share) y[r] += each[r * warp_threads + lane];
        const std::size_t row = first + r * std::size_t{warp_threads};
        if (warp == 0 && row < panel.rows) kernel.y[row] = y[r];
      }
    }
#pragma unroll
    for (int r = 0; r < rows_each; ++r) {
#pragma unroll
      for (int k = 0; k < Held; ++k) sums[k] += conjugate(held[r][k]) * y[r];
      sums[Held] += magnitude_squared(y[r]);
    }
  }

#pragma unroll
  for (int k = 0; k <= Held; ++k) {
    const Scalar sum = WarpReduce(scratch[warp]).Sum(sums[k]);
    __syncwarp();
    const std::size_t slot = k < Held ? k * warps + warp : panel.columns;
    if (lane == 0 && (k < Held ? slot < panel.columns : warp == 0))
      kernel.partial_sums[slot * gridDim.x + blockIdx.x] = sum;
  }
  __threadfence();
  __syncthreads();
  if (__syncthreads_or(threadIdx.x == 0 && arrives_last(kernel.signal.arrivals, gridDim.x)) == 0) return;
  __threadfence();
  Scalar totals[Held + 1] = {};
  for (unsigned block = lane; block < gridDim.x; block += warp_threads) {
#pragma unroll
    for (int k = 0; k <= Held; ++k) {
      if (k * warps + warp <= panel.columns) totals[k] += kernel.partial_sums[(k * warps + warp) * gridDim.x + block];
    }
  }
#pragma unroll
  for (int k = 0; k <= Held; ++k) {
    const Scalar total = WarpReduce(scratch[warp]).Sum(totals[k]);
    __syncwarp();
    if (lane == 0 && k * warps + warp <= panel.columns) kernel.signal.send(total, static_cast<int>(k * warps + warp));
  }
}

}  // namespace

int run_on_gpu(const ProjectOnColumns& kernel, const Gpu& gpu) {
  constexpr auto most_blocks = static_cast<unsigned>(ProjectOnColumns::room / (ProjectOnColumns::most_columns + 1));
  const unsigned blocks = std::min(
      {blocks_for(kernel.columns.rows, tile_rows), gpu.multiprocessors * unsigned{resident_blocks}, most_blocks});
  static_assert(8 * warps == ProjectOnColumns::most_columns);
  return kernel.columns.columns <= std::size_t{5} * warps ? start_early<project<5>>(kernel, gpu, blocks)
                                                          : start_early<project<8>>(kernel, gpu, blocks);
}

}  // namespace cudamanaged
