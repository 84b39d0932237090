// The product with a large matrix of irregular rows. A block stages a tile's values, and meanwhile each thread gathers
// x for one piece of a row. So a thread makes one load for its columns and one store for its sum, and the tile kernel
// one of each for every entry.
#pragma once

#include "kernels/spmv/staging.cuh"
#include "kernels/spmv/tile_product.cuh"

namespace cudamanaged {

/// The piece's words stay packed while it waits in registers.
struct PackedPiece {
  __device__ PackedPiece(const Piece* tile_pieces, bool exists)
      : words(exists ? __ldcs(reinterpret_cast<const uint4*>(tile_pieces) + threadIdx.x) : uint4{}) {}

  __device__ unsigned half_word(int k) const {
    const unsigned word = k < 2 ? words.x : k < 4 ? words.y : k < 6 ? words.z : words.w;
    return k % 2 == 0 ? word & 0xffffU : word >> 16U;
  }
  __device__ int start() const { return Piece::start_of(half_word(0)); }
  __device__ int length() const { return Piece::length_of(half_word(0)); }
  __device__ unsigned column(int k) const { return half_word(k + 1); }

  uint4 words;
};

/// A thread's row of a tile, from the loads that it needs to its sum.
template <class Step>
struct RowOfPieces {
  template <class Value>
  __device__ static RowOfPieces in(const PieceMatrix<Value>& a, const Tile& tile, const Step& step,
                                   const typename Step::Coefficients& coefficients) {
    const bool exists = threadIdx.x < tile.rows;
    const std::int32_t row = tile.first_row + static_cast<std::int32_t>(threadIdx.x);
    return {exists ? row : -1, exists && threadIdx.x > 0 ? __ldg(a.row_end + row - 1) : 0,
            exists ? __ldg(a.row_end + row) : 0, exists ? step.load(row, coefficients) : typename Step::Loaded{}};
  }

  __device__ void finish(const Scalar* piece_sums, const Step& step, const typename Step::Coefficients& coefficients,
                         typename Step::Sums& sums) const {
    Scalar sum(0);
    for (int k = begin; k < end; k += Piece::max_entries) sum += piece_sums[k];
    if (row >= 0) step.store(row, sum, loaded, coefficients, sums);
  }

  std::int32_t row = -1;
  int begin = 0, end = 0;
  typename Step::Loaded loaded{};
};

/// A block takes tiles in turns, and adds up the rows of each while the loads for the next are on their way.
template <class Value, class Step>
__global__ void __launch_bounds__(Piece::in_tile, tile_blocks<Step>)
    multiply_pieces(const SparseProduct<PieceMatrix<Value>, Step> kernel) {
  using TileStaging = Staging<Value, WholeBlock>;
  constexpr int most_entries = Piece::in_tile * Piece::max_entries;
  __shared__ __align__(16) unsigned char room[sizeof(Value) * TileStaging::room_for(most_entries)];
  __shared__ cub::Uninitialized<Scalar[most_entries]> piece_sums;  // At the pieces' starts.
  __shared__ std::uint64_t barrier;
  const PieceMatrix<Value>& a = kernel.matrix;
  TileStaging staging(reinterpret_cast<Value*>(room), &barrier, static_cast<int>(threadIdx.x), Piece::in_tile);
  const auto piece_of = [&](unsigned index) {
    return PackedPiece(a.pieces + std::size_t{index} * Piece::in_tile, index < a.tile_count);
  };
  // The host has waited for the plan, so the kernel before may still run.
  Tile next_tile = first_tile_of(a.tiles);
  PackedPiece piece = piece_of(blockIdx.x);

  run_step(kernel, [&](const auto& coefficients, auto& sums) {
    RowOfPieces<Step> earlier_row;
    for (unsigned index = blockIdx.x; index < a.tile_count; index += gridDim.x) {
      const Tile tile = next_tile;
      const int start = piece.start();
      const int length = piece.length();
      const Value* const values = staging.start(a, tile.first_entry, tile.entries) + start;
      Scalar x[Piece::max_entries];
#pragma unroll
      for (int k = 0; k < Piece::max_entries; ++k)
        x[k] = k < length ? (a.x + tile.first_column)[piece.column(k)] : Scalar(0);
      piece = piece_of(index + gridDim.x);
      if (index + gridDim.x < a.tile_count) next_tile = a.tiles[index + gridDim.x];
      const auto row = RowOfPieces<Step>::in(a, tile, kernel.step, coefficients);
      earlier_row.finish(piece_sums.Alias(), kernel.step, coefficients, sums);
      earlier_row = row;
      __syncthreads();

      staging.wait();
      Scalar sum(0);
#pragma unroll
      for (int k = 0; k < Piece::max_entries; ++k) {
        if (k < length) sum += Scalar(values[k]) * x[k];
      }
      if (length > 0) piece_sums.Alias()[start] = sum;
      staging.release();
    }
    earlier_row.finish(piece_sums.Alias(), kernel.step, coefficients, sums);
  });
}

template <class Value, class Step>
int run_on_gpu(const SparseProduct<PieceMatrix<Value>, Step>& kernel, const Gpu& gpu) {
  const auto resident = std::min<std::size_t>(gpu.multiprocessors * tile_blocks<Step>, Mailbox::max_blocks);
  const unsigned turns = blocks_for(kernel.matrix.tile_count, resident);  // The same for every block.
  return start_early<multiply_pieces<Value, Step>>(kernel, gpu, blocks_for(kernel.matrix.tile_count, turns), 0,
                                                   Piece::in_tile);
}

}  // namespace cudamanaged
