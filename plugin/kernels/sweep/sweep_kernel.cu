#include "kernels/sweep/shared_scalars.cuh"
#include "kernels/sweep/sweep_kernel.hpp"

namespace cudamanaged {
namespace {

constexpr int most_threads = 1024;
constexpr int held = SweepRows::held_entries;
constexpr std::uint32_t half_bit = 1U << 31U;

/// A block's tile, and the results that it can see.
struct Tile {
  std::int32_t first, size;
  Scalar* results;  ///< In shared memory. The one after the last is zero.
  Scalar *published, *to_clear;
  bool is_one_of_many;
};

/// What a thread needs before it can ask for its row's data.
struct Header {
  std::int32_t begin, end, b_index, x_index;
};

/// A thread's entries, with their sources counted from the tile's first row. One that is absent, or has been dealt
/// with, is a zero that points to the tile's zero.
struct Held {
  Scalar values[held];
  std::int32_t slots[held];
};

__device__ Header header_of(const RunSweep& kernel, const Tile& tile, std::int32_t slot) {
  if (slot >= tile.size) return {};
  const std::int32_t at = tile.first + slot;
  return {kernel.rows.start[at], kernel.rows.start[at + 1], kernel.ends.b_index[at],
          kernel.ends.x_index ? kernel.ends.x_index[at] : at};
}

__device__ __forceinline__ Held load_entries(const SweepRows& rows, const Tile& tile, std::uint32_t first,
                                             std::uint32_t end, int width) {
  Held entries;
  const std::int32_t* const source = rows.source + first;
  const Scalar* const values = rows.values + first;
#pragma unroll
  for (int k = 0; k < held; ++k) {
    const bool exists = first + (k << width) < end;
    entries.slots[k] = exists ? source[k << width] - tile.first : tile.size;
    entries.values[k] = exists ? values[k << width] : Scalar(0);
  }
  return entries;
}

/// A block that has started holds each earlier tile, so waiting for one always ends.
__device__ __forceinline__ void subtract_other_tiles(Held& entries, const Tile& tile, Scalar& sum) {
  Scalar others[held];
#pragma unroll
  for (int k = 0; k < held; ++k) others[k] = entries.slots[k] < 0 ? pending() : Scalar(0);
  for (bool waits = true; waits;) {
#pragma unroll
    for (int k = 0; k < held; ++k) {
      if (is_pending(others[k])) others[k] = load_fresh(tile.published + (tile.first + entries.slots[k]));
    }
    waits = false;
#pragma unroll
    for (int k = 0; k < held; ++k) waits |= is_pending(others[k]);
  }
#pragma unroll
  for (int k = 0; k < held; ++k) {
    if (entries.slots[k] >= 0) continue;
    sum -= entries.values[k] * others[k];
    entries.values[k] = Scalar(0);
    entries.slots[k] = tile.size;
  }
}

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// The 2^width threads of a warp that share a row.
template <int width>
struct Team {
  __device__ explicit Team(int lane)
      : member(lane % (1 << width)), lanes(whole_warp >> (warp_threads - (1 << width)) << (lane - member)) {}

  // The whole warp must call these.
  __device__ __forceinline__ bool all(bool mine) const {
    return width == 0 ? mine : (__ballot_sync(whole_warp, mine) & lanes) == lanes;
  }
  __device__ __forceinline__ static Scalar sum(Scalar mine) {
#pragma unroll
    for (int distance = (1 << width) / 2; distance > 0; distance /= 2) {
      for (int k = 0; k < scalar_parts; ++k)
        part_of(mine, k) += __shfl_xor_sync(whole_warp, part_of(mine, k), distance);
    }
    return mine;
  }

  int member;
  unsigned lanes;
};

/// Returns whether all the inputs were known. If not, `sum` is of no use.
__device__ __forceinline__ bool try_to_subtract(const Held& entries, const Tile& tile, Scalar& sum) {
  Scalar inputs[held];
  unsigned flags = 0;
#pragma unroll
  for (int k = 0; k < held; ++k) inputs[k] = load_fresh(tile.results + entries.slots[k]);
#pragma unroll
  for (int k = 0; k < held; ++k) {
    flags = max(flags, flag_of(inputs[k]));
    sum -= entries.values[k] * inputs[k];
  }
  return flags != pending_flag;
}

/// Takes all but the last entries of a row that has a whole warp, which may therefore wait lane by lane. Returns the
/// lane's next entry.
__device__ __forceinline__ std::uint32_t subtract_most_of_row(const SweepRows& rows, const Tile& tile,
                                                              std::uint32_t begin, std::uint32_t end, int lane,
                                                              Scalar& sum) {
  constexpr int together = sizeof(Scalar) <= sizeof(double) ? 8 : 4;  // As the registers allow.
  constexpr std::uint32_t turn = together * warp_threads;
  for (; begin + turn < end; begin += turn) {
    const std::uint32_t ahead = begin + 4 * turn + lane * together;
    if (ahead < end) prefetch(rows.source + ahead);
    if (ahead < end) prefetch(rows.values + ahead);
    std::int32_t sources[together];
    Scalar values[together], inputs[together];
    const auto input = [&](int k) {
      return sources[k] < tile.first ? load_fresh(tile.published + sources[k])
                                     : load_fresh(tile.results + (sources[k] - tile.first));
    };
#pragma unroll
    for (int k = 0; k < together; ++k) sources[k] = rows.source[begin + k * warp_threads + lane];
#pragma unroll
    for (int k = 0; k < together; ++k) values[k] = rows.values[begin + k * warp_threads + lane];
#pragma unroll
    for (int k = 0; k < together; ++k) inputs[k] = input(k);
#pragma unroll
    for (int k = 0; k < together; ++k) {
      while (is_pending(inputs[k])) inputs[k] = input(k);
      sum -= values[k] * inputs[k];
    }
  }
  return begin + lane;
}

/// Each warp takes runs of rows in turn. Its lanes depend on each other, so none may wait for the tile in a loop of its
/// own: before Volta, the others would never run.
template <int width>
__device__ __forceinline__ void sweep_tile(const RunSweep& kernel, const Tile& tile) {
  const SweepRows& rows = kernel.rows;
  const SweepEnds& ends = kernel.ends;
  const int thread = static_cast<int>(threadIdx.x);
  const int lane = thread % warp_threads;
  const Team<width> team(lane);
  const int stride = static_cast<int>(blockDim.x) >> width;
  Header next = header_of(kernel, tile, thread >> width);
  for (std::int32_t first_slot = (thread - lane) >> width; first_slot < tile.size; first_slot += stride) {
    const std::int32_t slot = first_slot + (lane >> width);
    const std::int32_t at = tile.first + slot;
    const Header header = next;
    next = header_of(kernel, tile, slot + stride);
    const bool leads = slot < tile.size && team.member == 0;
    const Scalar b = leads ? ends.b[header.b_index] : Scalar(0);
    const Scalar factor = leads && kernel.factors ? kernel.factors[at] : Scalar(1);
    std::uint32_t entry = static_cast<std::uint32_t>(header.begin) + team.member;
    const auto end = static_cast<std::uint32_t>(header.end);
    Scalar sum(0);
    if constexpr (1 << width == warp_threads) entry = subtract_most_of_row(rows, tile, header.begin, end, lane, sum);
    Held entries = load_entries(rows, tile, entry, end, width);
    sum += ends.weight * b * factor;
    subtract_other_tiles(entries, tile, sum);
    const bool is_long = __any_sync(whole_warp, entry + (held << width) < end);
    Scalar* const mine = tile.results + slot;
    Scalar* const published = tile.published + at;

    Scalar result;
    bool known = false;
    const auto conclude = [&](bool summed, Scalar share) {
      const bool was_known = known;
      known = team.all(summed);
      result = never_pending(team.sum(share));
      if (known && leads) store_at_once(mine, result);
      if (known && leads && !was_known && tile.is_one_of_many) store_at_once(published, result);
      return __all_sync(whole_warp, known);
    };
    if (is_long) {
      for (bool summed = false; !conclude(summed, sum);) {
        Scalar less = sum;
        if (summed || !try_to_subtract(entries, tile, less)) continue;
        sum = less;
        entry += held << width;
        summed = entry >= end;
        entries = load_entries(rows, tile, entry, end, width);
        subtract_other_tiles(entries, tile, sum);
      }
    } else {  // This loop is the chain from level to level, so it has no branch.
      for (bool done = false; !done;) {
        Scalar less = sum;
        const bool summed = try_to_subtract(entries, tile, less);
        done = conclude(summed, less);
      }
    }
    if (!leads) continue;
    ends.x[header.x_index] = ends.adds ? ends.x[header.x_index] + result : result;
    if (tile.is_one_of_many) tile.to_clear[at] = pending();
  }
}

/// Tiles go by the tickets that blocks draw, so no block waits for one that has not started, whoever shares the GPU.
__global__ void __launch_bounds__(most_threads) sweep(const RunSweep kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  __shared__ std::uint32_t ticket;
  const SweepRows& rows = kernel.rows;
  auto* const results = reinterpret_cast<Scalar*>(shared);
  for (std::int32_t slot = static_cast<int>(threadIdx.x); slot < rows.tile_rows; slot += static_cast<int>(blockDim.x))
    results[slot] = pending();
  await_previous_kernel();
  if (kernel.gate && kernel.gate->coefficients.stopped) return;
  const bool is_alone = gridDim.x == 1;
  if (threadIdx.x == 0) {
    ticket = is_alone ? 0 : atomicAdd(kernel.tickets, 1);
    if (!is_alone && (ticket & ~half_bit) == gridDim.x - 1) atomicExch(kernel.tickets, ~ticket & half_bit);
  }
  __syncthreads();
  const auto number = static_cast<std::int32_t>(ticket & ~half_bit);
  Scalar* const halves[] = {kernel.published, kernel.published + rows.size};
  const bool second = (ticket & half_bit) != 0;
  const Tile tile{number * rows.tile_rows,
                  min(rows.tile_rows, rows.size - number * rows.tile_rows),
                  results,
                  second ? halves[1] : halves[0],
                  second ? halves[0] : halves[1],
                  !is_alone};
  if (threadIdx.x == 0) results[tile.size] = Scalar(0);
  const int width = rows.width[number];
  __syncthreads();
  switch (width) {
    case 0: return sweep_tile<0>(kernel, tile);
    case 1: return sweep_tile<1>(kernel, tile);
    case 2: return sweep_tile<2>(kernel, tile);
    case 3: return sweep_tile<3>(kernel, tile);
    case 4: return sweep_tile<4>(kernel, tile);
    default: return sweep_tile<5>(kernel, tile);
  }
}

}  // namespace

int run_on_gpu(const RunSweep& kernel, const Gpu& gpu) {
  static int prepared_device = -1;
  static int allowed_bytes = 0;
  const int bytes = (kernel.rows.tile_rows + 1) * static_cast<int>(sizeof(Scalar));
  if (prepared_device != gpu.device || bytes > allowed_bytes) {
    const cudaError_t status = cudaFuncSetAttribute(sweep, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    if (status != cudaSuccess) return status;
    prepared_device = gpu.device;
    allowed_bytes = bytes;
  }
  return start_early<sweep>(kernel, gpu, kernel.rows.tiles(), bytes, kernel.rows.threads);
}

}  // namespace cudamanaged
