#include <cub/warp/warp_reduce.cuh>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/sweep/inverse_triangle.hpp"

namespace cudamanaged {
namespace {

using WarpSum = cub::WarpReduce<Scalar>;
constexpr int block_warps = block_threads / warp_threads;

/// A block is one warp, which solves for one column. It asks for the entries of later rows ahead.
__global__ void __launch_bounds__(warp_threads) invert_triangle(const InvertTriangle kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  __shared__ WarpSum::TempStorage room;
  auto* const known = reinterpret_cast<Scalar*>(shared);
  const SweepRows& rows = kernel.rows;
  const auto column = static_cast<std::int32_t>(blockIdx.x);
  const auto lane = static_cast<std::int32_t>(threadIdx.x);
  for (std::int32_t at = lane; at <= column; at += warp_threads) known[at] = Scalar(at == column ? 1 : 0);
  __syncwarp();
  for (std::int32_t at = column + 1, begin = rows.start[at]; at < rows.size; ++at) {
    const std::int32_t end = rows.start[at + 1];
    if (const std::int32_t ahead = begin + 4 * (warp_threads + lane); ahead < rows.entries)
      asm volatile("prefetch.global.L1 [%0];\nprefetch.global.L1 [%1];" ::"l"(rows.source + ahead),
                   "l"(rows.values + ahead));
    Scalar sum(0);
    for (std::int32_t k = begin + lane; k < end; k += warp_threads) sum -= rows.values[k] * known[rows.source[k]];
    sum = WarpSum(room).Sum(sum);
    if (lane == 0) known[at] = sum;
    __syncwarp();
    begin = end;
  }
  for (std::int32_t at = column + lane; at < rows.size; at += warp_threads) kernel.inverse.row(at)[column] = known[at];
}

/// A warp takes each row. The blocks with the longest rows start first.
__global__ void __launch_bounds__(block_threads) sweep_by_inverse(const SweepByInverse kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  __shared__ WarpSum::TempStorage rooms[block_warps];
  auto* const b = reinterpret_cast<Scalar*>(shared);
  await_previous_kernel();
  const auto column = static_cast<int>(blockIdx.y);
  if (kernel.sweep.columns.is_shut(column)) return;
  const std::int32_t last = kernel.sweep.rows.size - 1 - static_cast<std::int32_t>(blockIdx.x) * block_warps;
#pragma unroll 4
  for (auto at = static_cast<std::int32_t>(threadIdx.x); at <= last; at += block_threads)
    b[at] = kernel.sweep.right_side(column, at);
  __syncthreads();
  const auto warp = static_cast<int>(threadIdx.x / warp_threads);
  const auto lane = static_cast<int>(threadIdx.x % warp_threads);
  const std::int32_t at = last - warp;
  if (at < 0) return;
  const Scalar* const row = kernel.inverse.row(at);
  Scalar sum(0);
#pragma unroll 16
  for (std::int32_t k = lane; k <= at; k += warp_threads) sum += row[k] * b[k];
  sum = WarpSum(rooms[warp]).Sum(sum);
  if (lane == 0) kernel.sweep.store(column, at, sum);
}

}  // namespace

int run_on_gpu(const InvertTriangle& kernel, const Gpu& gpu) {
  return start_grid(invert_triangle, kernel, gpu, kernel.rows.size, kernel.rows.size * sizeof(Scalar), warp_threads);
}

int run_on_gpu(const SweepByInverse& kernel, const Gpu& gpu) {
  const std::int32_t rows = kernel.sweep.rows.size;
  return start_early<sweep_by_inverse>(kernel, gpu, dim3(blocks_for(rows, block_warps), kernel.sweep.columns.count),
                                       rows * sizeof(Scalar));
}

}  // namespace cudamanaged
