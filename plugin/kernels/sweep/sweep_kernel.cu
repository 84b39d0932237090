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
  std::uint32_t column;
};

struct Entries {
  const std::int32_t* source;
  const Scalar* values;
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

__device__ __forceinline__ Held load_entries(const Entries& rows, const Tile& tile, std::uint32_t first,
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
struct Team {
  __device__ __forceinline__ explicit Team(int log_threads)
      : width(log_threads),
        lane(static_cast<int>(threadIdx.x % warp_threads)),
        member(lane & ((1 << width) - 1)),
        lanes(whole_warp >> (warp_threads - (1 << width)) << (lane - member)) {}

  // The whole warp must call these.
  __device__ __forceinline__ bool all(bool mine) const {
    return width == 0 ? mine : (__ballot_sync(whole_warp, mine) & lanes) == lanes;
  }
  __device__ __forceinline__ Scalar sum(Scalar mine) const {
#pragma unroll
    for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
      if (distance >= 1 << width) continue;
      for (int k = 0; k < scalar_parts; ++k)
        part_of(mine, k) += __shfl_xor_sync(whole_warp, part_of(mine, k), distance);
    }
    return mine;
  }

  int width, lane, member;
  unsigned lanes;
};

/// A row's result, from the moment that all its team have their shares. The whole warp must make each call.
///
/// Most GPUs have so few units for double precision that a warp which only waits must do no arithmetic: it would hold
/// up the warps which it waits for. On the others it is `eager`, since a branch lengthens the chain by up to a half.
template <bool eager>
struct Outcome {
  /// Returns whether conclude() is due.
  __device__ __forceinline__ bool advances(const Team& team, bool summed) {
    was_known = known;
    known = team.all(summed);
    return eager || __any_sync(whole_warp, known && !was_known);
  }

  /// Returns whether every row of the warp is known.
  __device__ __forceinline__ bool conclude(const Tile& tile, const Team& team, std::int32_t slot, Scalar share) {
    result = never_pending(team.sum(share));
    const bool stores = known && slot < tile.size && team.member == 0;
    if (stores) store_at_once(tile.results + slot, result);
    if (stores && !was_known && tile.is_one_of_many) store_at_once(tile.published + (tile.first + slot), result);
    return __all_sync(whole_warp, known);
  }

  Scalar result;
  bool known = false, was_known = false;
};

/// The tile's results that a thread's entries refer to, as they are now.
struct Inputs {
  __device__ __forceinline__ Inputs(const Held& entries, const Tile& tile) {
#pragma unroll
    for (int k = 0; k < held; ++k) at[k] = load_fresh(tile.results + entries.slots[k]);
  }

  __device__ __forceinline__ bool are_known() const {
    unsigned flags = 0;
#pragma unroll
    for (int k = 0; k < held; ++k) flags = max(flags, flag_of(at[k]));
    return flags != pending_flag;
  }

  __device__ __forceinline__ Scalar subtracted_from(Scalar sum, const Held& entries) const {
#pragma unroll
    for (int k = 0; k < held; ++k) sum -= entries.values[k] * at[k];
    return sum;
  }

  Scalar at[held];
};

/// The last result of the tile's earlier runs that a warp's first row needs, or -1. Wide teams that all poll and add up
/// slow down the one that can advance, so each waits for this result alone at first.
__device__ __forceinline__ std::int32_t latest_input(const Held& entries, std::int32_t first_slot, int width) {
  std::int32_t latest = -1;
#pragma unroll
  for (int k = 0; k < held; ++k) latest = max(latest, entries.slots[k] < first_slot ? entries.slots[k] : -1);
  for (int distance = (1 << width) / 2; distance > 0; distance /= 2)
    latest = max(latest, __shfl_xor_sync(whole_warp, latest, distance));
  return __shfl_sync(whole_warp, latest, 0);
}

/// The sum of a very long row's terms, by the whole warp. No row of the warp's own may be among its unknown inputs.
__device__ __forceinline__ Scalar sum_by_warp(const Entries& rows, const Tile& tile, std::uint32_t begin,
                                              std::uint32_t end) {
  constexpr int together = sizeof(Scalar) <= sizeof(double) ? 8 : 4;
  constexpr int turn = together * warp_threads;
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const auto input = [&](std::int32_t source) {
    return source < tile.first ? load_fresh(tile.published + source) : load_fresh(tile.results + (source - tile.first));
  };
  Scalar sum(0);
  for (std::uint32_t first = begin + lane; first < end; first += turn) {
    if (const std::uint32_t ahead = first - lane + 4 * turn + lane * together; ahead < end) {
      prefetch(rows.source + ahead);
      prefetch(rows.values + ahead);
    }
    std::int32_t sources[together];
    Scalar values[together], inputs[together];
#pragma unroll
    for (int k = 0; k < together; ++k) {
      const std::uint32_t entry = first + k * warp_threads;
      sources[k] = entry < end ? rows.source[entry] : tile.first + tile.size;
      values[k] = entry < end ? rows.values[entry] : Scalar(0);
    }
#pragma unroll
    for (int k = 0; k < together; ++k) inputs[k] = input(sources[k]);
#pragma unroll
    for (int k = 0; k < together; ++k) {
      while (is_pending(inputs[k])) inputs[k] = input(sources[k]);
      sum += values[k] * inputs[k];
    }
  }
  return Team(SweepRows::widths - 1).sum(sum);
}

/// A warp's rows, where some need more than one turn. The first turn's entries are at hand.
template <int width, bool has_very_long_rows, bool eager>
__device__ __forceinline__ Scalar solve_long_rows(const Entries& rows, const Tile& tile, std::int32_t slot,
                                                  std::int32_t begin, std::int32_t whole_end, bool needs_warp,
                                                  Held entries, Scalar sum) {
  const Team team(width);
  const auto end = static_cast<std::uint32_t>(needs_warp ? begin : whole_end);
  std::uint32_t entry = static_cast<std::uint32_t>(begin) + team.member;
  Outcome<eager> outcome;
  for (bool summed = false;
       !(outcome.advances(team, summed && !needs_warp) && outcome.conclude(tile, team, slot, sum));) {
    const int first = __ffs(static_cast<int>(__ballot_sync(whole_warp, !outcome.known))) - 1;
    if (has_very_long_rows && __shfl_sync(whole_warp, needs_warp, first)) {
      const Scalar terms =
          sum_by_warp(rows, tile, __shfl_sync(whole_warp, begin, first), __shfl_sync(whole_warp, whole_end, first));
      if (team.lane == first) sum -= terms;
      if (team.lane - team.member == first) needs_warp = false;
    }
    if (summed) continue;
    const Inputs inputs(entries, tile);
    if (!inputs.are_known()) continue;
    sum = inputs.subtracted_from(sum, entries);
    entry += held << width;
    summed = entry >= end;
    entries = load_entries(rows, tile, entry, end, width);
    subtract_other_tiles(entries, tile, sum);
  }
  return outcome.result;
}

/// Each warp takes runs of rows in turn. Its lanes depend on each other, so none may wait for the tile in a loop of its
/// own: before Volta, the others would never run.
template <int width, bool has_very_long_rows, bool eager>
__device__ __forceinline__ void sweep_tile(const RunSweep& kernel, const Tile& tile) {
  const Entries rows{kernel.rows.source, kernel.rows.values};
  const SweepEnds& ends = kernel.ends;
  const int thread = static_cast<int>(threadIdx.x);
  const Team team(width);
  const int stride = static_cast<int>(blockDim.x) >> width;
  Header next = header_of(kernel, tile, thread >> width);
  for (std::int32_t first_slot = (thread - team.lane) >> width; first_slot < tile.size; first_slot += stride) {
    const std::int32_t slot = first_slot + (team.lane >> width);
    const std::int32_t at = tile.first + slot;
    const Header header = next;
    next = header_of(kernel, tile, slot + stride);
    const bool leads = slot < tile.size && team.member == 0;
    const Scalar b =
        leads ? kernel.columns.x[tile.column * static_cast<std::uint32_t>(kernel.columns.x_stride) + header.b_index]
              : Scalar(0);
    const Scalar factor = leads && kernel.factors ? kernel.factors[at] : Scalar(1);
    const std::int32_t length = header.end - header.begin;
    const bool needs_warp = has_very_long_rows && length > SweepRows::very_long;
    Held entries = load_entries(rows, tile, static_cast<std::uint32_t>(header.begin) + team.member,
                                needs_warp ? 0 : header.end, width);
    Scalar sum = ends.weight * b * factor;
    const std::int32_t awaited = width >= 3 ? latest_input(entries, first_slot, width) : -1;
    subtract_other_tiles(entries, tile, sum);
    while (awaited >= 0 && is_pending(load_fresh(tile.results + awaited))) {
    }
    Outcome<eager> outcome;
    if (__any_sync(whole_warp, length > held << width)) {
      outcome.result = solve_long_rows<width, has_very_long_rows, eager>(rows, tile, slot, header.begin, header.end,
                                                                         needs_warp, entries, sum);
    } else {
      for (bool done = false; !done;) {  // This loop is the chain from level to level.
        const Inputs inputs(entries, tile);
        done = outcome.advances(team, inputs.are_known()) &&
               outcome.conclude(tile, team, slot, inputs.subtracted_from(sum, entries));
      }
    }
    if (!leads) continue;
    Scalar& x = kernel.columns.y[tile.column * static_cast<std::uint32_t>(kernel.columns.y_stride) + header.x_index];
    x = ends.adds ? x + outcome.result : outcome.result;
    if (tile.is_one_of_many) tile.to_clear[at] = pending();
  }
}

/// Tiles go by the tickets that blocks draw, so no block waits for one that has not started, whoever shares the GPU.
/// The code for very long rows takes registers from all rows, so it has a kernel of its own.
template <bool has_very_long_rows, bool eager>
__global__ void __launch_bounds__(most_threads) sweep(const RunSweep kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  __shared__ std::uint32_t ticket;
  const SweepRows& rows = kernel.rows;
  auto* const results = reinterpret_cast<Scalar*>(shared);
  for (std::int32_t slot = static_cast<int>(threadIdx.x); slot < rows.tile_rows; slot += static_cast<int>(blockDim.x))
    results[slot] = pending();
  await_previous_kernel();
  const std::uint32_t column =
      blockIdx.x % kernel.columns.count;  // So the columns' first tiles, which need not wait, start first.
  if (kernel.columns.is_shut(static_cast<int>(column))) return;
  const bool is_alone = rows.tiles() == 1;
  if (threadIdx.x == 0) {
    std::uint32_t* const tickets = kernel.tickets + column;
    ticket = is_alone ? 0 : atomicAdd(tickets, 1);
    if (!is_alone && (ticket & ~half_bit) + 1 == static_cast<std::uint32_t>(rows.tiles()))
      atomicExch(tickets, ~ticket & half_bit);
  }
  __syncthreads();
  const auto number = static_cast<std::int32_t>(ticket & ~half_bit);
  Scalar* const published = kernel.published + std::size_t{2} * column * rows.size;
  Scalar* const halves[] = {published, published + rows.size};
  const bool second = (ticket & half_bit) != 0;
  const Tile tile{number * rows.tile_rows,
                  min(rows.tile_rows, rows.size - number * rows.tile_rows),
                  results,
                  second ? halves[1] : halves[0],
                  second ? halves[0] : halves[1],
                  !is_alone,
                  column};
  if (threadIdx.x == 0) results[tile.size] = Scalar(0);
  const int width = rows.width[number];
  __syncthreads();
  switch (width) {
    case 0: return sweep_tile<0, has_very_long_rows, eager>(kernel, tile);
    case 1: return sweep_tile<1, has_very_long_rows, eager>(kernel, tile);
    case 2: return sweep_tile<2, has_very_long_rows, eager>(kernel, tile);
    case 3: return sweep_tile<3, has_very_long_rows, eager>(kernel, tile);
    case 4: return sweep_tile<4, has_very_long_rows, eager>(kernel, tile);
    default: return sweep_tile<5, has_very_long_rows, eager>(kernel, tile);
  }
}

template <auto Entry>
int start_sweep(const RunSweep& kernel, const Gpu& gpu) {
  static int prepared_device = -1;
  static int allowed_bytes = 0;
  const int bytes = (kernel.rows.tile_rows + 1) * static_cast<int>(sizeof(Scalar));
  if (prepared_device != gpu.device || bytes > allowed_bytes) {
    const cudaError_t status = cudaFuncSetAttribute(Entry, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    if (status != cudaSuccess) return status;
    prepared_device = gpu.device;
    allowed_bytes = bytes;
  }
  return start_early<Entry>(kernel, gpu, kernel.rows.tiles() * kernel.columns.count, bytes, kernel.rows.threads);
}

}  // namespace

int run_on_gpu(const RunSweep& kernel, const Gpu& gpu) {
  if (kernel.rows.has_very_long_rows) return start_sweep<sweep<true, false>>(kernel, gpu);
  const bool eager = gpu.has_fast_doubles || sizeof(Real) == sizeof(float);
  return eager ? start_sweep<sweep<false, true>>(kernel, gpu) : start_sweep<sweep<false, false>>(kernel, gpu);
}

}  // namespace cudamanaged
