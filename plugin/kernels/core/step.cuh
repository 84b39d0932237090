#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/core/grid_reduce.cuh"
#include "kernels/core/reduce.hpp"
#include "kernels/core/step.hpp"

namespace cudamanaged {

/// A block's copy of a step's State. A conclusion is a chain of accesses by one thread, which is quicker here.
template <class Step>
class SharedState {
 public:
  using State = typename Step::State;
  using Coefficients = typename Step::Coefficients;

  /// Every thread must call it. Without sums, only the coefficients are copied.
  __device__ const Coefficients& load(const Steered<Step>& kernel, unsigned column) {
    if (kernel.state)
      copy_words(&state_.Alias(), kernel.state + column, Step::width > 0 ? sizeof(State) : sizeof(Coefficients));
    if (!kernel.state && threadIdx.x == 0) state_.Alias().coefficients = kernel.given;
    __syncthreads();
    return state_.Alias().coefficients;
  }

  /// Every thread of the last block must call it, and thread k has the k-th total. They all call `conclusion`, with the
  /// State and the totals, unless those are wanted elsewhere.
  template <class Conclusion>
  __device__ void conclude(const Steered<Step>& kernel, unsigned column, Scalar total, const Conclusion& conclusion) {
    const int thread = static_cast<int>(threadIdx.x);
    const bool has_total = thread < kernel.step.count();
    if (kernel.totals || !kernel.state) {
      if (has_total && kernel.totals) kernel.totals[thread] = total;
      if (has_total && !kernel.totals) kernel.signal.send(total, thread);
      return;
    }
    if (has_total) totals_.Alias()[thread] = total;
    __syncthreads();
    conclusion(state_.Alias(), totals_.Alias());
    __syncthreads();
    copy_words(kernel.state + column, &state_.Alias(), sizeof(State));
  }

 private:
  __device__ static void copy_words(void* to, const void* from, unsigned bytes) {
    for (unsigned k = threadIdx.x; k < bytes / sizeof(std::uint32_t); k += blockDim.x)
      static_cast<std::uint32_t*>(to)[k] = static_cast<const std::uint32_t*>(from)[k];
  }

  cub::Uninitialized<State> state_;
  cub::Uninitialized<Scalar[std::max(Step::width, 1)]> totals_;
};

/// Calls `rows` with the coefficients and this thread's sums, unless the step is skipped. Every thread must call it.
template <class Step, class Rows>
__device__ void run_step(const Steered<Step>& kernel, Rows rows, unsigned column = 0) {
  using Coefficients = typename Step::Coefficients;
  [[maybe_unused]] __shared__ SharedState<Step> shared;
  await_previous_kernel();
  typename Step::Sums sums{};
  if constexpr (sizeof(typename Step::State) == sizeof(Gate)) {
    const Coefficients coefficients = kernel.state ? kernel.state[column].coefficients : kernel.given;
    if (kernel.step.skips(coefficients)) return;
    rows(coefficients, sums);
  } else {
    static_assert(alignof(Coefficients) >= sizeof(std::uint32_t));
    const Coefficients& coefficients = shared.load(kernel, column);
    if (kernel.step.skips(coefficients)) return;
    rows(coefficients, sums);
  }

  if constexpr (Step::width == 0) {
    signal_when_grid_ends(kernel.signal);
  } else {
    using Rule = reduction::Summing<Scalar, Step::width>;
    Scalar total;
    Scalar* const partial_sums = kernel.partial_sums + std::size_t{column * gridDim.x} * Step::width;
    if (!reduce_grid<Rule>(sums, kernel.step.count(), partial_sums, kernel.signal.arrivals + column, total)) return;
    shared.conclude(kernel, column, total, [&](auto& state, const Scalar* totals) {
      if (threadIdx.x == 0) kernel.step.conclusion()(state, totals);
    });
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
  const std::size_t origin = blockIdx.y * kernel.columns.y_stride;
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
