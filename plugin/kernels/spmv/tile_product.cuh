// The product with any matrix, by tiles of equal numbers of entries.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "kernels/core/step.cuh"
#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

template <class Step>
inline constexpr int tile_blocks = sizeof(Scalar) > 8                  ? 2
                                   : sizeof(typename Step::Loaded) > 8 ? 4
                                                                       : 5;

/// May be called while the kernel before still runs, which is never one that writes tiles.
__device__ inline Tile first_tile_of(const Tile* tiles) {
  const int4 words = __ldcg(reinterpret_cast<const int4*>(tiles + blockIdx.x));
  Tile tile;
  memcpy(&tile, &words, sizeof(tile));
  return tile;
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
  const Tile first = first_tile_of(a.tiles);
  run_step(kernel, [&](const auto& coefficients, auto& sums) {
    for (unsigned index = blockIdx.x; index < a.tile_count; index += gridDim.x) {
      multiply_tile(a, kernel.step, index, Step::width == 0 ? first : a.tiles[index], products.Alias(), coefficients,
                    sums);
      if (Step::width == 0) break;
      __syncthreads();
    }
  });
}

template <class Value, class Column, class Step>
int run_on_gpu(const SparseProduct<TileMatrix<Value, Column>, Step>& kernel, const Gpu& gpu) {
  const auto tiles = static_cast<unsigned>(kernel.matrix.tile_count);
  return start_early<multiply_tiles<Value, Column, Step>>(kernel, gpu,
                                                          blocks_for_step<Step>(tiles, tile_blocks<Step>, gpu));
}

}  // namespace cudamanaged
