#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/core/grid_reduce.cuh"
#include "kernels/core/reduce.hpp"
#include "kernels/core/step.hpp"

namespace cudamanaged {

/// Calls `rows` with the coefficients and this thread's sums, unless the step is skipped. Every thread must call it.
template <class Step, class Rows>
__device__ void run_step(const Steered<Step>& kernel, Rows rows, unsigned column = 0) {
  using Coefficients = typename Step::Coefficients;
  await_previous_kernel();
  typename Step::Sums sums{};
  if constexpr (std::is_empty_v<Coefficients>) {
    rows(Coefficients{}, sums);
  } else {
    __shared__ cub::Uninitialized<Coefficients> storage;
    Coefficients& coefficients = storage.Alias();
    if (threadIdx.x == 0 && kernel.state) coefficients = kernel.state[column].coefficients;
    if (threadIdx.x == 0 && !kernel.state) coefficients = kernel.given;
    __syncthreads();
    if (kernel.step.skips(coefficients)) return;
    rows(coefficients, sums);
  }

  if constexpr (Step::width == 0) {
    signal_when_grid_ends(kernel.signal);
  } else {
    using Rule = reduction::Summing<Scalar, Step::width>;
    const int count = kernel.step.count();
    const int thread = static_cast<int>(threadIdx.x);
    Scalar total;
    Scalar* const partial_sums = kernel.partial_sums + std::size_t{column * gridDim.x} * Step::width;
    if (!reduce_grid<Rule>(sums, count, partial_sums, kernel.signal.arrivals + column, total)) return;
    if (kernel.totals) {
      if (thread < count) kernel.totals[thread] = total;
      return;
    }
    if (!kernel.state) {
      if (thread < count) kernel.signal.send(total, thread);
      return;
    }
    __shared__ cub::Uninitialized<Scalar[Step::width]> totals;
    if (thread < count) totals.Alias()[thread] = total;
    __syncthreads();
    if (thread == 0) kernel.step.conclusion()(kernel.state[column], totals.Alias());
  }
}

/// A step with sums gets one wave of blocks, which then take the work in turns.
template <class Step>
unsigned blocks_for_step(unsigned units, int blocks_per_multiprocessor, const Gpu& gpu) {
  if (Step::width == 0) return units;
  const unsigned resident = gpu.multiprocessors * blocks_per_multiprocessor;
  return std::min({units, resident, unsigned{Mailbox::max_blocks}});
}

template <class Step>
inline constexpr int pass_items = sizeof(typename Step::Loaded) <= 6 * sizeof(double) ? 2 : 1;
template <class Step>
inline constexpr std::size_t pass_bytes =
    pass_items<Step> * sizeof(typename Step::Loaded) + sizeof(typename Step::Sums);
/// The most blocks of a step's kernel that the registers allow.
template <class Step>
inline constexpr int pass_blocks = pass_bytes<Step> <= 80    ? 5
                                   : pass_bytes<Step> <= 144 ? 4
                                   : pass_bytes<Step> <= 400 ? 2
                                                             : 1;

template <class Step>
__global__ void __launch_bounds__(block_threads, pass_blocks<Step>) run_pass(const Pass<Step> kernel) {
  constexpr std::size_t tile_size = std::size_t{block_threads} * pass_items<Step>;
  const Step& step = kernel.step;
  const std::size_t origin = blockIdx.y * kernel.columns.stride;
  const auto rows = [&](const auto& coefficients, auto& sums) {
    const std::size_t tiles = (step.size + tile_size - 1) / tile_size;
    for (std::size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      const std::size_t first = (Step::backward ? tiles - 1 - tile : tile) * tile_size + threadIdx.x;
      const std::size_t second = first + block_threads;
      if (pass_items<Step> == 2 && second < step.size) {
        const auto a = step.load(origin + first, coefficients);
        const auto b = step.load(origin + second, coefficients);
        step.store(origin + first, a, coefficients, sums);
        step.store(origin + second, b, coefficients, sums);
      } else if (first < step.size) {
        step.store(origin + first, step.load(origin + first, coefficients), coefficients, sums);
      }
    }
  };
  run_step(kernel, rows, blockIdx.y);
}

template <class Step>
int run_on_gpu(const Pass<Step>& kernel, const Gpu& gpu) {
  const unsigned tiles = blocks_for(kernel.step.size, std::size_t{block_threads} * pass_items<Step>);
  const auto columns = static_cast<unsigned>(kernel.columns.count);
  const unsigned blocks = blocks_for_step<Step>(tiles * columns, pass_blocks<Step>, gpu);
  return start_early<run_pass<Step>>(kernel, gpu, dim3(std::max(blocks / columns, 1U), columns));
}

}  // namespace cudamanaged
