#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "kernels/gpu_launch.cuh"
#include "kernels/spmv.hpp"

namespace cudamanaged {
namespace {

constexpr unsigned whole_warp = 0xffffffff;

/// Starts copying `count` values to shared memory, one share for each of `threads`. From Ampere on this needs no
/// registers, so the loads of x overlap it.
__device__ void stage_values(const SparseKernel& kernel, Scalar* staged, std::int32_t first, int count, int thread,
                             int threads) {
  if (kernel.value_index) {
    for (int k = thread; k < count; k += threads) {
      __pipeline_memcpy_async(staged + k, kernel.value(first + k), sizeof(Scalar));
    }
  } else {
    const Scalar* const values = kernel.product.values + first;
    for (int k = thread; k < count; k += threads) __pipeline_memcpy_async(staged + k, values + k, sizeof(Scalar));
  }
  __pipeline_commit();
}

/// A warp stages the values of 32 rows, then each lane sums one row, so that both the values and x are coalesced.
__device__ void multiply_group(const PatternProduct& kernel, unsigned group, Scalar* staged) {
  constexpr int batch = 8;
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const unsigned row = group * warp_threads + lane;
  const bool has_row = row < static_cast<unsigned>(kernel.rows);
  const std::int32_t first = __ldg(kernel.group_start + group);
  const std::int32_t end = __ldg(kernel.group_start + group + 1);
  const int pattern = has_row ? __ldg(kernel.row_pattern + row) : 0;
  stage_values(kernel, staged, first, end - first, lane, warp_threads);

  const int length = has_row ? __ldg(kernel.lengths + pattern) : 0;
  const std::int32_t* const offsets = kernel.offsets + static_cast<std::ptrdiff_t>(pattern * kernel.width);
  const Scalar* const x_at_row = kernel.product.x + row;
  Scalar x[batch];
  const auto load_x = [&](int from) {
#pragma unroll
    for (int k = 0; k < batch; ++k) x[k] = from + k < length ? x_at_row[__ldg(offsets + from + k)] : Scalar(0);
  };
  load_x(0);

  __shared__ cub::WarpScan<int>::TempStorage scratch[block_threads / warp_threads];
  int start = 0;
  cub::WarpScan<int>(scratch[threadIdx.x / warp_threads]).ExclusiveSum(length, start);
  __pipeline_wait_prior(0);
  __syncwarp();

  Scalar sum(0);
  const auto add_terms = [&](int from) {
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (from + k < length) sum += staged[start + from + k] * x[k];
    }
  };
  add_terms(0);
  for (int from = batch; from < length; from += batch) {
    load_x(from);
    add_terms(from);
  }
  if (has_row) kernel.product.store(static_cast<std::int32_t>(row), sum);
}

__global__ void __launch_bounds__(block_threads, sizeof(Scalar) > 8 ? 3 : 5)
    multiply_patterns(const PatternProduct kernel) {
  static_assert(PatternLayout::group_rows == warp_threads);
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  const unsigned warp = threadIdx.x / warp_threads;
  const unsigned group = blockIdx.x * (blockDim.x / warp_threads) + warp;
  if (group * warp_threads < static_cast<unsigned>(kernel.rows)) {
    multiply_group(kernel, group,
                   reinterpret_cast<Scalar*>(shared_bytes) + std::size_t{warp} * warp_threads * kernel.width);
  }
  signal_when_grid_ends(kernel.signal);
}

/// Sums each row of a tile's products, with as many threads a row as the block can spare.
template <class Column>
__device__ void sum_rows(const TileProduct<Column>& kernel, const Tile& tile, const Scalar* products,
                         const std::uint16_t* row_end) {
  int team_bits = 0;
  while (team_bits < 5 && (tile.rows << (team_bits + 1)) <= block_threads) ++team_bits;
  const int team = 1 << team_bits;
  const int member = static_cast<int>(threadIdx.x) & (team - 1);
  for (int first = 0; first < tile.rows; first += block_threads >> team_bits) {
    const int row = first + static_cast<int>(threadIdx.x >> team_bits);
    Scalar sum(0);
    if (row < tile.rows) {
      const int end = row_end[row];
      for (int k = (row > 0 ? row_end[row - 1] : 0) + member; k < end; k += team) sum += products[k];
    }
    for (int distance = team / 2; distance > 0; distance /= 2) {
      sum += cub::ShuffleDown<warp_threads>(sum, distance, warp_threads - 1, whole_warp);
    }
    if (row < tile.rows && member == 0) kernel.product.store(kernel.row_at(tile.first_row + row), sum);
  }
}

/// The block that finishes a split row's last piece adds the pieces, in a fixed order.
template <class Column>
__device__ void sum_piece(const TileProduct<Column>& kernel, const Tile& tile, const Scalar* products) {
  using BlockReduce = cub::BlockReduce<Scalar, block_threads>;
  __shared__ typename BlockReduce::TempStorage scratch;
  __shared__ bool is_last;
  const auto sum_in_block = [&](const Scalar* terms, int count) {
    Scalar sum(0);
    for (int k = static_cast<int>(threadIdx.x); k < count; k += block_threads) sum += terms[k];
    return BlockReduce(scratch).Sum(sum);
  };

  const SplitRow split = kernel.split_rows[tile.first_row];
  Scalar* const piece_sums = kernel.piece_sums + split.first_piece;
  const Scalar piece = sum_in_block(products, tile.entries);
  if (threadIdx.x == 0) {
    piece_sums[blockIdx.x - split.first_tile] = piece;
    __threadfence();
    is_last = arrives_last(kernel.pieces_done + tile.first_row, split.pieces);
  }
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  const Scalar total = sum_in_block(piece_sums, split.pieces);
  if (threadIdx.x == 0) kernel.product.store(split.row, total);
}

/// Threads take entries, not rows, and leave their products in shared memory to be summed.
template <class Column>
__global__ void __launch_bounds__(block_threads, sizeof(Scalar) > 8 ? 3 : 6)
    multiply_tiles(const TileProduct<Column> kernel) {
  constexpr int items = Tile::max_entries / block_threads;
  __shared__ cub::Uninitialized<Scalar[Tile::max_entries]> storage;
  __shared__ std::uint16_t row_end[Tile::max_rows];
  Scalar* const products = storage.Alias();
  const Tile tile = kernel.tiles[blockIdx.x];
  const int thread = static_cast<int>(threadIdx.x);

  const Column* const my_columns = kernel.column + tile.first_entry + thread;
  const int my_span = tile.entries - thread;
  std::int32_t columns[items];
#pragma unroll
  for (int k = 0; k < items; ++k)
    columns[k] = k * block_threads < my_span ? __ldcs(my_columns + std::ptrdiff_t{k} * block_threads) : 0;
  stage_values(kernel, products, tile.first_entry, tile.entries, thread, block_threads);
  for (int row = thread; row < tile.rows; row += block_threads)
    row_end[row] = __ldcs(kernel.row_end + tile.first_row + row);

  const Scalar* const x_of_tile = kernel.product.x + tile.first_column;
  Scalar x[items];
#pragma unroll
  for (int k = 0; k < items; ++k) x[k] = k * block_threads < my_span ? x_of_tile[columns[k]] : Scalar(0);
  __pipeline_wait_prior(0);
#pragma unroll
  for (int k = 0; k < items; ++k) {
    if (k * block_threads < my_span) products[thread + k * block_threads] *= x[k];
  }
  __syncthreads();

  if (tile.rows > 0) {
    sum_rows(kernel, tile, products, row_end);
  } else {
    sum_piece(kernel, tile, products);
  }
  signal_when_grid_ends(kernel.signal);
}

}  // namespace

int run_on_gpu(const PatternProduct& kernel, const Platform&) {
  constexpr std::size_t shared_limit = 47 * std::size_t{1024};  // What every GPU allows, less the static part.
  const std::size_t bytes_per_warp = sizeof(Scalar) * warp_threads * kernel.width;
  const std::size_t warps = std::min<std::size_t>(block_threads / warp_threads, shared_limit / bytes_per_warp);
  const int threads = static_cast<int>(warps) * warp_threads;
  return start_grid(multiply_patterns, kernel, blocks_for(kernel.rows, threads), warps * bytes_per_warp, threads);
}

template <class Column>
int run_on_gpu(const TileProduct<Column>& kernel, const Platform&) {
  return start_grid(multiply_tiles<Column>, kernel, static_cast<unsigned>(kernel.tile_count));
}

template int run_on_gpu(const TileProduct<std::uint16_t>&, const Platform&);
template int run_on_gpu(const TileProduct<std::int32_t>&, const Platform&);

}  // namespace cudamanaged
