#pragma once

#include <cuda_pipeline_primitives.h>

#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "kernels/core/step.cuh"
#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

template <class Step>
inline constexpr int tile_blocks = sizeof(Scalar) > 8                  ? 2
                                   : sizeof(typename Step::Loaded) > 8 ? 4
                                                                       : 5;

#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int most_resident_blocks = 2048 / block_threads;
#else
constexpr int most_resident_blocks = 1536 / block_threads;
#endif

/// With sums the kernel loops, and is faster with more registers than with more blocks.
template <class Step>
inline constexpr int pattern_blocks = sizeof(Scalar) > 8                  ? 2
                                      : Step::width > 0                   ? 4
                                      : sizeof(typename Step::Loaded) > 8 ? 6
                                                                          : most_resident_blocks;

/// Starts a copy to shared memory of a value that is read once, and should not push x out of L2.
template <class Value>
__device__ void stage(Value* to, const Value* from) {
#if __CUDA_ARCH__ >= 800
  std::uint64_t policy = 0;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  asm volatile("cp.async.ca.shared.global.L2::cache_hint [%0], [%1], %2, %3;"
               :
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(to))), "l"(from), "n"(sizeof(Value)), "l"(policy)
               : "memory");
#else
  __pipeline_memcpy_async(to, from, sizeof(Value));
#endif
}

/// What a lane must know before it can load anything else.
struct RowGroup {
  template <class Value>
  __device__ RowGroup(const PatternMatrix<Value>& a, unsigned index)
      : row(index * warp_threads + threadIdx.x % warp_threads),
        first(__ldg(a.group_start + index)),
        end(__ldg(a.group_start + index + 1)),
        pattern(row < static_cast<unsigned>(a.rows) ? __ldg(a.row_pattern + row) : 0) {}

  unsigned row;
  std::int32_t first, end;
  int pattern;
};

/// A warp stages the values of 32 rows in shared memory, then each lane sums one row, so that both the values and x
/// are coalesced. From Ampere on the staging needs no registers, and the loads of x overlap it.
template <class Value, class Step>
__device__ void multiply_group(const PatternMatrix<Value>& a, const Step& step, const RowGroup group, Value* staged,
                               const typename Step::Coefficients& coefficients, typename Step::Sums& sums) {
  constexpr int batch = 8;
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const unsigned row = group.row;
  const bool has_row = row < static_cast<unsigned>(a.rows);
  const std::int32_t count = group.end - group.first;
  const int pattern = group.pattern;
  const Value* const values = a.values + group.first;
  for (int k = lane; k < count; k += warp_threads) stage(staged + k, values + k);
  __pipeline_commit();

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
  __pipeline_wait_prior(0);
  __syncwarp();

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

template <class Value, class Step>
__global__ void __launch_bounds__(block_threads, pattern_blocks<Step>)
    multiply_patterns(const SparseProduct<PatternMatrix<Value>, Step> kernel) {
  static_assert(PatternLayout::group_rows == warp_threads);
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  const PatternMatrix<Value>& a = kernel.matrix;
  const unsigned warps = blockDim.x / warp_threads;
  const unsigned warp = threadIdx.x / warp_threads;
  Value* const staged = reinterpret_cast<Value*>(shared_bytes) + std::size_t{warp} * warp_threads * a.width;
  run_step(kernel, [&](const auto& coefficients, auto& sums) {
    const unsigned groups = (a.rows - 1) / warp_threads + 1;
    unsigned index = blockIdx.x * warps + warp;
    if (index >= groups) return;
    for (RowGroup next(a, index);; __syncwarp()) {
      const RowGroup group = next;
      index += gridDim.x * warps;
      const bool more = Step::width > 0 && index < groups;
      if (more) next = RowGroup(a, index);
      multiply_group(a, kernel.step, group, staged, coefficients, sums);
      if (!more) return;
    }
  });
}

/// Loads data that is read once, and should not push x out of the caches.
template <class Value>
__device__ Scalar stream_in(const Value* value) {
  if constexpr (std::is_floating_point_v<Value>) {
    return Scalar(__ldcs(value));
  } else {
    return Scalar(*value);
  }
}

/// The block that finishes a split row's last piece adds the pieces, in a fixed order. Its thread 0 returns true.
template <class Value, class Column>
__device__ bool sum_piece(const TileMatrix<Value, Column>& a, unsigned index, const Tile& tile, const Scalar* products,
                          Scalar& total) {
  using BlockReduce = cub::BlockReduce<Scalar, block_threads>;
  __shared__ typename BlockReduce::TempStorage scratch;
  __shared__ bool is_last;
  const auto sum_in_block = [&](const Scalar* terms, int count) {
    Scalar sum(0);
    for (int k = static_cast<int>(threadIdx.x); k < count; k += block_threads) sum += terms[k];
    return BlockReduce(scratch).Sum(sum);
  };

  const SplitRow split = a.split_rows[tile.first_row];
  Scalar* const piece_sums = a.piece_sums + split.first_piece;
  const Scalar piece = sum_in_block(products, tile.entries);
  if (threadIdx.x == 0) {
    piece_sums[index - split.first_tile] = piece;
    __threadfence();
    is_last = arrives_last(a.pieces_done + tile.first_row, split.pieces);
  }
  __syncthreads();
  if (!is_last) return false;
  __threadfence();
  total = sum_in_block(piece_sums, split.pieces);
  return threadIdx.x == 0;
}

/// The first of each `team` neighbouring lanes returns the sum of the terms from `begin` up to `end`.
__device__ inline Scalar sum_in_team(const Scalar* terms, int begin, int end, int team) {
  Scalar sum(0);
  for (int k = begin + static_cast<int>(threadIdx.x & (team - 1)); k < end; k += team) sum += terms[k];
  for (int distance = team / 2; distance > 0; distance /= 2) {
    sum += cub::ShuffleDown<warp_threads>(sum, distance, warp_threads - 1, whole_warp);
  }
  return sum;
}

/// Sums each team's row. The whole warp takes over a row that is far too long for its team.
__device__ inline Scalar sum_rows(const Scalar* terms, int begin, int end, int team) {
  constexpr int most_terms_each = 32;
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const bool too_long = end - begin > most_terms_each * team;
  Scalar sum = sum_in_team(terms, begin, too_long ? begin : end, team);
  for (unsigned left = __ballot_sync(whole_warp, too_long && (lane & (team - 1)) == 0); left != 0; left &= left - 1) {
    const int owner = __ffs(static_cast<int>(left)) - 1;
    const Scalar in_first_lane =
        sum_in_team(terms, __shfl_sync(whole_warp, begin, owner), __shfl_sync(whole_warp, end, owner), warp_threads);
    const Scalar total = cub::ShuffleIndex<warp_threads>(in_first_lane, 0, whole_warp);
    if (lane == owner) sum = total;
  }
  return sum;
}

/// Threads take entries, not rows, and leave their products in shared memory. Each row is then summed by a team of
/// as many threads as the block can spare.
template <class Value, class Column, class Step>
__device__ void multiply_tile(const TileMatrix<Value, Column>& a, const Step& step, unsigned index, const Tile tile,
                              Scalar* products, const typename Step::Coefficients& coefficients,
                              typename Step::Sums& sums) {
  constexpr int items = Tile::max_entries / block_threads;
  const int thread = static_cast<int>(threadIdx.x);
  const std::ptrdiff_t mine = tile.first_entry + thread;
  const int span = tile.entries - thread;
  std::int32_t columns[items];
  Scalar terms[items];
#pragma unroll
  for (int k = 0, at = 0; k < items; ++k, at += block_threads)
    columns[k] = at < span ? __ldcs(a.column + mine + at) : 0;
#pragma unroll
  for (int k = 0, at = 0; k < items; ++k, at += block_threads)
    terms[k] = at < span ? stream_in(a.values + mine + at) : Scalar(0);

  const int team_bits = min(5, max(0, __clz(max(tile.rows - 1, 0)) - __clz(block_threads - 1)));
  const int team = 1 << team_bits;
  const int member = thread & (team - 1);
  int begin = 0;
  int end = 0;
  const auto find_row = [&](int listed) {
    const std::uint16_t* const row_end = a.row_end + tile.first_row + listed;
    begin = listed > 0 && listed < tile.rows ? __ldg(row_end - 1) : 0;
    end = listed < tile.rows ? __ldg(row_end) : 0;
  };
  find_row(thread >> team_bits);

  const Scalar* const x = a.x + tile.first_column;
#pragma unroll
  for (int k = 0; k < items; ++k) terms[k] *= x[columns[k]];
#pragma unroll
  for (int k = 0; k < items; ++k) products[thread + k * block_threads] = terms[k];
  std::int32_t row = 0;
  typename Step::Loaded loaded{};
  const auto load_row = [&](int listed) {
    if (listed >= tile.rows || member > 0) return;
    row = a.row_at(tile.first_row + listed);
    loaded = step.load(row, coefficients);
  };
  load_row(thread >> team_bits);
  __syncthreads();

  Scalar total;
  if (tile.rows == 0 && sum_piece(a, index, tile, products, total)) {
    row = a.split_rows[tile.first_row].row;
    step.store(row, total, step.load(row, coefficients), coefficients, sums);
  }
  for (int first = 0; first < tile.rows; first += block_threads >> team_bits) {
    const int listed = first + (thread >> team_bits);
    if (first > 0) {
      find_row(listed);
      load_row(listed);
    }
    const Scalar sum = sum_rows(products, begin, end, team);
    if (listed < tile.rows && member == 0) step.store(row, sum, loaded, coefficients, sums);
  }
}

/// Narrow values leave the kernel waiting for x rather than for memory, and more blocks hide that.
template <class Value, class Column, class Step>
__global__ void __launch_bounds__(block_threads, sizeof(Value) < sizeof(Real) && Step::width == 0 ? most_resident_blocks
                                                                                                  : tile_blocks<Step>)
    multiply_tiles(const SparseProduct<TileMatrix<Value, Column>, Step> kernel) {
  __shared__ cub::Uninitialized<Scalar[Tile::max_entries]> products;
  const TileMatrix<Value, Column>& a = kernel.matrix;
  run_step(kernel, [&](const auto& coefficients, auto& sums) {
    for (unsigned index = blockIdx.x; index < a.tile_count; index += gridDim.x) {
      multiply_tile(a, kernel.step, index, a.tiles[index], products.Alias(), coefficients, sums);
      if (Step::width == 0) break;
      __syncthreads();
    }
  });
}

template <class Value, class Step>
int run_on_gpu(const SparseProduct<PatternMatrix<Value>, Step>& kernel, const Gpu& gpu) {
  constexpr std::size_t shared_limit = 46 * std::size_t{1024};  // What every GPU allows, less the static part.
  const std::size_t bytes_per_warp = sizeof(Value) * warp_threads * kernel.matrix.width;
  const std::size_t warps = std::min<std::size_t>(block_threads / warp_threads, shared_limit / bytes_per_warp);
  const int threads = static_cast<int>(warps) * warp_threads;
  const unsigned blocks = blocks_for_step<Step>(blocks_for(kernel.matrix.rows, threads), pattern_blocks<Step>, gpu);
  return start_early<multiply_patterns<Value, Step>>(kernel, gpu, blocks, warps * bytes_per_warp, threads);
}

template <class Value, class Column, class Step>
int run_on_gpu(const SparseProduct<TileMatrix<Value, Column>, Step>& kernel, const Gpu& gpu) {
  const auto tiles = static_cast<unsigned>(kernel.matrix.tile_count);
  return start_early<multiply_tiles<Value, Column, Step>>(kernel, gpu,
                                                          blocks_for_step<Step>(tiles, tile_blocks<Step>, gpu));
}

#define CUDAMANAGED_INSTANTIATE_PRODUCTS(Value, ...)                                                        \
  template int run_on_gpu(const SparseProduct<PatternMatrix<Value>, __VA_ARGS__>&, const Gpu&);             \
  template int run_on_gpu(const SparseProduct<TileMatrix<Value, std::uint16_t>, __VA_ARGS__>&, const Gpu&); \
  template int run_on_gpu(const SparseProduct<TileMatrix<Value, std::int32_t>, __VA_ARGS__>&, const Gpu&)

}  // namespace cudamanaged
