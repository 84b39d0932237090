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
};

/// What a thread needs before it can ask for its row's data.
struct Header {
  std::int32_t begin, end, b_index, x_index;
};

/// A thread's entries that wait for rows of its own tile. Any other is a zero that points to the tile's zero.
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

/// Loads the next entries, and takes off `sum` those of earlier tiles. A block that has started holds each of those, so
/// waiting for them always ends.
__device__ __forceinline__ void hold(Held& entries, Scalar& sum, const SweepRows& rows, const Tile& tile,
                                     std::uint32_t first, std::uint32_t end, int width) {
  Scalar others[held];
#pragma unroll
  for (int k = 0; k < held; ++k) {
    const std::uint32_t entry = first + (k << width);
    entries.slots[k] = entry < end ? rows.source[entry] - tile.first : tile.size;
    entries.values[k] = entry < end ? rows.values[entry] : Scalar(0);
  }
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

/// Keeps a warp whose turn is far off from taking the multiprocessor's time. It looks at one row, which lies as far
/// before its inputs as those lie before its own rows.
__device__ __forceinline__ void wait_for_turn(const SweepRows& rows, const Held& entries, const Tile& tile,
                                              std::int32_t first_slot) {
  std::int32_t latest = -1;
#pragma unroll
  for (int k = 0; k < held; ++k) latest = max(latest, entries.slots[k] < first_slot ? entries.slots[k] : -1);
  latest = __shfl_sync(whole_warp, latest, 0);
  const std::int32_t watched = rows.lead < 0 || latest < 0 ? -1 : latest - rows.lead * (first_slot - latest);
  if (watched < 0) return;
  while (is_pending(load_fresh(tile.results + watched))) {
#if __CUDA_ARCH__ >= 700
    if (rows.sleep) __nanosleep(rows.sleep);
#endif
  }
}

template <int width>
__device__ __forceinline__ Scalar sum_of_row(Scalar sum) {
#pragma unroll
  for (int distance = (1 << width) / 2; distance > 0; distance /= 2) {
    for (int k = 0; k < scalar_parts; ++k) part_of(sum, k) += __shfl_xor_sync(whole_warp, part_of(sum, k), distance);
  }
  return sum;
}

/// Each warp takes runs of rows in turn, with 2^width threads to a row.
template <int width>
__device__ __forceinline__ void sweep_tile(const RunSweep& kernel, const Tile& tile) {
  const SweepRows& rows = kernel.rows;
  const SweepEnds& ends = kernel.ends;
  const int thread = static_cast<int>(threadIdx.x);
  const int lane = thread % warp_threads;
  const int member = lane % (1 << width);
  const unsigned row_lanes = whole_warp >> (warp_threads - (1 << width)) << (lane - member);
  const int stride = static_cast<int>(blockDim.x) >> width;
  Header next = header_of(kernel, tile, thread >> width);
  for (std::int32_t first_slot = (thread - lane) >> width; first_slot < tile.size; first_slot += stride) {
    const std::int32_t slot = first_slot + (lane >> width);
    const std::int32_t at = tile.first + slot;
    const Header header = next;
    next = header_of(kernel, tile, slot + stride);
    const bool leads = slot < tile.size && member == 0;
    const Scalar b = leads ? ends.b[header.b_index] : Scalar(0);
    const Scalar factor = leads && kernel.factors ? kernel.factors[at] : Scalar(1);
    const Scalar old = leads && ends.adds ? ends.x[header.x_index] : Scalar(0);
    std::uint32_t entry = static_cast<std::uint32_t>(header.begin) + member;
    const auto end = static_cast<std::uint32_t>(header.end);
    Scalar sum(0);
    Held entries;
    hold(entries, sum, rows, tile, entry, end, width);
    sum += ends.weight * b * factor;
    wait_for_turn(rows, entries, tile, first_slot);

    // Lanes depend on each other, so none may wait in a loop of its own: before Volta, the others would never run.
    bool summed = slot >= tile.size;
    bool stored = summed;
    do {
      Scalar inputs[held];
      bool ready = !summed;
#pragma unroll
      for (int k = 0; k < held; ++k) inputs[k] = load_fresh(tile.results + entries.slots[k]);
#pragma unroll
      for (int k = 0; k < held; ++k) ready &= !is_pending(inputs[k]);
      if (ready) {
#pragma unroll
        for (int k = 0; k < held; ++k) sum -= entries.values[k] * inputs[k];
        entry += held << width;
        summed = entry >= end;
        if (!summed) hold(entries, sum, rows, tile, entry, end, width);
      }
      const bool ends_now =
          (width == 0 ? summed : (__ballot_sync(whole_warp, summed) & row_lanes) == row_lanes) && !stored;
      if (width > 0 && !__any_sync(whole_warp, ends_now)) continue;
      const Scalar total = never_pending(sum_of_row<width>(sum));
      if (!ends_now) continue;
      stored = true;
      sum = total;
      if (!leads) continue;
      store_at_once(tile.results + slot, total);
      if (tile.published) store_at_once(tile.published + at, total);
    } while (!__all_sync(whole_warp, stored));
    if (!leads) continue;
    ends.x[header.x_index] = ends.adds ? old + sum : sum;
    if (tile.published) tile.to_clear[at] = pending();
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
  const Tile tile{number * rows.tile_rows, min(rows.tile_rows, rows.size - number * rows.tile_rows), results,
                  is_alone ? nullptr
                  : second ? halves[1]
                           : halves[0],
                  second ? halves[0] : halves[1]};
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
