// GMRES's products with its basis. The warps of a block form up to four groups, which take the same rows and share out
// the vectors. So a thread has few sums, and many threads fit on a multiprocessor.
#include "kernels/core/step.cuh"
#include "kernels/krylov/gmres_steps.hpp"

namespace cudamanaged::gmres {
namespace {

constexpr int group_vectors = 8;
constexpr int warps = 12;  // Any number of groups divides it.
constexpr int resident_blocks = 2;
constexpr int items = sizeof(Scalar) > sizeof(double) ? 1 : 2;
static_assert(batch == 4 * group_vectors);

__host__ __device__ int groups_for(int vectors) { return (vectors - 1) / group_vectors + 1; }

__device__ Scalar from_partner(Scalar value, int distance) {
  return cub::ShuffleIndex<warp_threads>(value, static_cast<int>(threadIdx.x % warp_threads) ^ distance, whole_warp);
}

/// Lane k returns the warp's total of sum k. Two lanes split their sums between them, which takes a quarter of the
/// shuffles.
__device__ Scalar add_up_in_warp(Scalar (&sums)[group_vectors]) {
#pragma unroll
  for (int half = group_vectors / 2; half > 0; half /= 2) {
    const bool keeps_upper = (threadIdx.x & half) != 0;
#pragma unroll
    for (int k = 0; k < half; ++k) {
      const Scalar given = keeps_upper ? sums[k] : sums[k + half];
      sums[k] = (keeps_upper ? sums[k + half] : sums[k]) + from_partner(given, half);
    }
  }
#pragma unroll
  for (int distance = group_vectors; distance < warp_threads; distance *= 2) sums[0] += from_partner(sums[0], distance);
  return sums[0];
}

/// Adds the terms of one row in every `warp_threads` from `row` on, for `count` vectors from `first` on.
__device__ void add_terms(const Project& step, std::size_t row, std::size_t end, int first, int count,
                          Scalar (&sums)[group_vectors]) {
  Scalar w[items];
  Scalar u[items][group_vectors];
#pragma unroll
  for (int item = 0; item < items; ++item) {
    const std::size_t i = row + std::size_t{warp_threads} * item;
    w[item] = i < end ? step.w[i] : Scalar(0);
#pragma unroll
    for (int k = 0; k < group_vectors; ++k) u[item][k] = i < end && k < count ? step.u.at[first + k][i] : Scalar(0);
  }
#pragma unroll
  for (int item = 0; item < items; ++item) {
#pragma unroll
    for (int k = 0; k < group_vectors; ++k) sums[k] += w[item] * conjugate(u[item][k]);
  }
}

/// Thread k returns the sum over the blocks for vector k. A team of lanes takes each vector.
__device__ Scalar add_up_blocks(const Scalar* partial_sums, int vectors, Scalar* room) {
  constexpr int team = 8;
  constexpr int together = 17;  // Two turns cover the blocks of a large GPU.
  const int vector = static_cast<int>(threadIdx.x) / team;
  Scalar sum(0);
  for (unsigned first = threadIdx.x % team; vector < vectors && first < gridDim.x; first += together * team) {
    Scalar terms[together];
#pragma unroll
    for (int k = 0; k < together; ++k)
      terms[k] = first + k * team < gridDim.x ? partial_sums[vector * gridDim.x + first + k * team] : Scalar(0);
#pragma unroll
    for (const Scalar term : terms) sum += term;
  }
#pragma unroll
  for (int distance = 1; distance < team; distance *= 2) sum += from_partner(sum, distance);
  if (vector < vectors && threadIdx.x % team == 0) room[vector] = sum;
  __syncthreads();
  return room[threadIdx.x % batch];
}

__global__ void __launch_bounds__(warps* warp_threads, resident_blocks) project(const Pass<Project> kernel) {
  __shared__ SharedState<Project> shared;
  __shared__ cub::Uninitialized<Scalar[warps * batch]> storage;
  Scalar* const by_warp = storage.Alias();
  const Project& step = kernel.step;
  const unsigned column = blockIdx.y;
  const int thread = static_cast<int>(threadIdx.x);
  const int lane = thread % warp_threads;
  const int groups = groups_for(step.vectors);
  const int share = (step.vectors - 1) / groups + 1;
  const int first = thread / warp_threads % groups * share;
  const int count = min(share, step.vectors - first);
  const int place_in_group = thread / warp_threads / groups;
  await_previous_kernel();
  if (Project::skips(shared.load(kernel, column))) return;

  // The last rows come first, since the product has left them in L2.
  const std::size_t origin = column * kernel.columns.y_stride;
  const unsigned tile_rows = warps / groups * warp_threads * items;
  const std::size_t mine = origin + (place_in_group * warp_threads * items + lane);
  Scalar sums[group_vectors] = {};
  for (auto tile = static_cast<std::int64_t>((step.size - 1) / tile_rows) - blockIdx.x; tile >= 0; tile -= gridDim.x)
    add_terms(step, mine + tile * tile_rows, origin + step.size, first, count, sums);

  const Scalar of_warp = add_up_in_warp(sums);
  if (lane < count) by_warp[place_in_group * batch + first + lane] = of_warp;
  __syncthreads();
  Scalar total(0);
  for (int k = 0; thread < step.vectors && k < warps / groups; ++k) total += by_warp[k * batch + thread];
  if (gridDim.x > 1) {
    Scalar* const partial_sums = kernel.partial_sums + static_cast<std::size_t>(column) * gridDim.x * batch;
    if (!posts_last(total, step.vectors, partial_sums, kernel.signal.arrivals + column)) return;
    total = add_up_blocks(partial_sums, step.vectors, by_warp);
  }
  shared.conclude(kernel, column, total, [&](GmresState& state, const Scalar*) {
    if (thread < step.vectors) step.conclusion().enter(state, thread, total);
  });
}

}  // namespace

int run_on_gpu(const Pass<Project>& kernel, const Gpu& gpu) {
  const unsigned tiles =
      blocks_for(kernel.step.size, std::size_t{warps} / groups_for(kernel.step.vectors) * warp_threads * items);
  const auto columns = static_cast<unsigned>(kernel.columns.count);
  const unsigned blocks = blocks_for_step<Project>(tiles * columns, resident_blocks, gpu);
  return start_early<project>(kernel, gpu, dim3(std::max(blocks / columns, 1U), columns), 0, warps * warp_threads);
}

}  // namespace cudamanaged::gmres
