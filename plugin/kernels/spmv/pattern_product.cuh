// The product with a matrix whose rows repeat a few sets of offsets.
#pragma once

#include <cub/warp/warp_scan.cuh>

#include "kernels/core/step.cuh"
#include "kernels/spmv/staging.cuh"

namespace cudamanaged {

/// The entries of x that a lane has on their way at once: all those of a 7-point stencil, or else a third of a 27-point
/// one.
inline constexpr int narrow_batch = 7, wide_batch = 9;

/// With sums the kernel loops, and is faster with more registers than with more blocks.
template <class Step, int batch>
inline constexpr int pattern_blocks = sizeof(Scalar) > 8                  ? 2
                                      : Step::width > 0                   ? 4
                                      : sizeof(typename Step::Loaded) > 8 ? (batch == narrow_batch ? 6 : 5)
                                      : batch == narrow_batch             ? most_resident_blocks
                                                                          : 6;

template <class Value>
using GroupStaging = Staging<Value, WholeWarp>;

/// What a lane must know before it can load anything else.
struct RowGroup {
  template <class Value>
  __device__ RowGroup(const PatternMatrix<Value>& a, unsigned index)
      : row(index * warp_threads + threadIdx.x % warp_threads),
        first(__ldcg(a.group_start + index)),
        end(__ldcg(a.group_start + index + 1)),
        pattern(row < static_cast<unsigned>(a.rows) ? __ldcg(a.row_pattern + row) : 0) {}

  unsigned row;
  std::int32_t first, end;
  int pattern;
};

/// A warp stages the values of 32 rows in shared memory, then each lane sums one row, so that both the values and x
/// are coalesced. From Ampere on the staging needs no registers, and the loads of x overlap it.
template <int batch, class Value, class Step>
__device__ void multiply_group(const PatternMatrix<Value>& a, const Step& step, const RowGroup group,
                               GroupStaging<Value>& staging, const typename Step::Coefficients& coefficients,
                               typename Step::Sums& sums) {
  const unsigned row = group.row;
  const bool has_row = row < static_cast<unsigned>(a.rows);
  const int pattern = group.pattern;
  const Value* const staged = staging.start(a, group.first, group.end - group.first);

  const int length = has_row ? __ldg(a.lengths + pattern) : 0;
  const std::int32_t* const offsets = a.offsets + static_cast<std::ptrdiff_t>(pattern * a.width);
  const Scalar* const x_at_row = a.x + row;
  Scalar x[batch];
  const auto load_x = [&](int from) {
#pragma unroll
    for (int k = 0; k < batch; ++k) x[k] = from + k < length ? x_at_row[__ldg(offsets + from + k)] : Scalar(0);
  };
  load_x(0);
  const auto loaded = has_row ? step.load(row, coefficients) : typename Step::Loaded{};

  __shared__ cub::WarpScan<int>::TempStorage scratch[block_threads / warp_threads];
  int start = 0;
  cub::WarpScan<int>(scratch[threadIdx.x / warp_threads]).ExclusiveSum(length, start);
  staging.wait();

  Scalar sum(0);
  const auto add_terms = [&](int from) {
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (from + k < length) sum += Scalar(staged[start + from + k]) * x[k];
    }
  };
  add_terms(0);
  for (int from = batch; from < length; from += batch) {
    load_x(from);
    add_terms(from);
  }
  if (has_row) step.store(row, sum, loaded, coefficients, sums);
}

template <class Value, class Step, int batch>
__global__ void __launch_bounds__(block_threads, pattern_blocks<Step, batch>)
    multiply_patterns(const SparseProduct<PatternMatrix<Value>, Step> kernel) {
  static_assert(PatternLayout::group_rows == warp_threads);
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  const PatternMatrix<Value>& a = kernel.matrix;
  const unsigned warps = blockDim.x / warp_threads;
  const unsigned warp = threadIdx.x / warp_threads;
  __shared__ std::uint64_t barriers[block_threads / warp_threads];
  const unsigned room = GroupStaging<Value>::room_for(warp_threads * a.width);
  GroupStaging<Value> staging(reinterpret_cast<Value*>(shared_bytes) + std::size_t{warp * room}, barriers + warp,
                              static_cast<int>(threadIdx.x % warp_threads), warp_threads);
  const unsigned groups = (a.rows - 1) / warp_threads + 1;
  unsigned index = blockIdx.x * warps + warp;
  RowGroup next(a, min(index, groups - 1));  // The host has waited for the plan, so the kernel before may still run.
  run_step(kernel, [&](const auto& coefficients, auto& sums) {
    if (index >= groups) return;
    for (;; staging.release()) {
      const RowGroup group = next;
      index += gridDim.x * warps;
      const bool more = Step::width > 0 && index < groups;
      if (more) next = RowGroup(a, index);
      multiply_group<batch>(a, kernel.step, group, staging, coefficients, sums);
      if (!more) return;
    }
  });
}

template <class Value, class Step>
int run_on_gpu(const SparseProduct<PatternMatrix<Value>, Step>& kernel, const Gpu& gpu) {
  constexpr std::size_t shared_limit = 45 * std::size_t{1024};  // What every GPU allows, less the static part.
  const std::size_t bytes_per_warp = sizeof(Value) * GroupStaging<Value>::room_for(warp_threads * kernel.matrix.width);
  const std::size_t warps = std::min<std::size_t>(block_threads / warp_threads, shared_limit / bytes_per_warp);
  const int threads = static_cast<int>(warps) * warp_threads;
  const unsigned blocks =
      blocks_for_step<Step>(blocks_for(kernel.matrix.rows, threads), pattern_blocks<Step, wide_batch>, gpu);
  const std::size_t bytes = warps * bytes_per_warp;
  return kernel.matrix.width <= narrow_batch
             ? start_early<multiply_patterns<Value, Step, narrow_batch>>(kernel, gpu, blocks, bytes, threads)
             : start_early<multiply_patterns<Value, Step, wide_batch>>(kernel, gpu, blocks, bytes, threads);
}

}  // namespace cudamanaged
