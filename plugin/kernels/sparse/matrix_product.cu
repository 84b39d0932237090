#include <algorithm>
#include <cub/util_type.cuh>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/sparse/matrix_product.hpp"

namespace cudamanaged {
namespace {

/// A team walks one row of B at a time. A row of C has some teams, which share out A's entries, and each adds into a
/// copy of its own in shared memory. Those teams fit in a warp, or fill the block.
struct ByTeams : MultiplyMatrices {
  int team_bits;
  int row_bits;  ///< The base-2 logarithms of the threads in a team, and for a row.
  // A row that exceeds either of these is heavy, and is left to a kernel that gives it a whole block.
  int capacity;
  int most_entries_of_a;

  __device__ bool is_heavy(std::size_t row) const {
    return c.row_start[row + 1] - c.row_start[row] > capacity ||
           a.pattern.row_start[row + 1] - a.pattern.row_start[row] > most_entries_of_a;
  }
};

__device__ __forceinline__ Scalar from_member(Scalar value, int member, int team) {
  auto* const parts = reinterpret_cast<Real*>(&value);
  for (int k = 0; k < scalar_parts; ++k) parts[k] = __shfl_sync(whole_warp, parts[k], member, team);
  return value;
}

/// Adds the terms of A's entries from `entry` on, in steps of the row's threads, at the places that `place_of` gives.
/// The whole warp keeps in step, since teams that went their own ways would run one after another.
template <int together, class Place>
__device__ __forceinline__ void add_terms(const ByTeams& kernel, std::uint32_t entry, std::uint32_t end, Scalar* sums,
                                          const Place& place_of) {
  const DeviceRows& b = kernel.b.pattern;
  const int team = 1 << kernel.team_bits;
  const int member = static_cast<int>(threadIdx.x) & (team - 1);
  for (; __any_sync(whole_warp, entry < end); entry += 1 << kernel.row_bits) {
    const bool has_entry = entry < end;
    const std::int32_t inner = has_entry ? kernel.a.pattern.column[entry] : 0;
    const Scalar my_factor = has_entry ? kernel.a.values[entry] : Scalar(0);
    const std::uint32_t my_begin = has_entry ? b.row_start[inner] : 0;
    const std::uint32_t my_end = has_entry ? b.row_start[inner + 1] : 0;
    for (int k = 0; k < team && __any_sync(whole_warp, has_entry && member == k); ++k) {
      const Scalar factor = from_member(my_factor, k, team);
      const std::uint32_t last = __shfl_sync(whole_warp, my_end, k, team);
      for (std::uint32_t l = __shfl_sync(whole_warp, my_begin, k, team) + member; l < last; l += together * team) {
        std::int32_t columns[together];
        Scalar values[together];
#pragma unroll
        for (int j = 0; j < together; ++j) {
          columns[j] = l + j * team < last ? b.column[l + j * team] : -1;
          values[j] = l + j * team < last ? kernel.b.values[l + j * team] : Scalar(0);
        }
#pragma unroll
        for (int j = 0; j < together; ++j) {
          if (kernel.takes(columns[j])) sums[place_of(columns[j])] += factor * values[j];
        }
      }
      __syncwarp();
    }
  }
}

/// With `is_dense` the capacity holds every column, so none is searched for.
template <bool is_dense>
__global__ void __launch_bounds__(block_threads) multiply_matrices(const ByTeams kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  const int thread = static_cast<int>(threadIdx.x);
  const int team = 1 << kernel.team_bits;
  const int row_threads = 1 << kernel.row_bits;
  const int teams = row_threads >> kernel.team_bits;
  const int in_row = thread & (row_threads - 1);
  const int member = thread & (team - 1);
  const std::size_t row = (std::size_t{blockIdx.x} * block_threads + thread) >> kernel.row_bits;
  const bool has_row = row < static_cast<std::size_t>(kernel.c.rows);
  const std::int32_t begin = has_row ? kernel.c.row_start[row] : 0;
  const std::int32_t length = has_row && !kernel.is_heavy(row) ? kernel.c.row_start[row + 1] - begin : 0;
  const std::uint32_t a_begin = length > 0 ? kernel.a.pattern.row_start[row] : 0;
  const std::uint32_t a_end = length > 0 ? kernel.a.pattern.row_start[row + 1] : 0;

  const auto meet_row = [&] { row_threads > warp_threads ? __syncthreads() : __syncwarp(); };
  auto* const all_sums = reinterpret_cast<Scalar*>(shared);
  const auto after_rows = [&](auto* first, int rows) {
    const int entries = rows * kernel.capacity;
    return first + entries;
  };
  Scalar* const sums = after_rows(all_sums, (thread >> kernel.row_bits) * teams);
  Scalar* const team_sums = after_rows(all_sums, thread >> kernel.team_bits);
  auto* const all_columns = reinterpret_cast<std::int32_t*>(after_rows(all_sums, block_threads >> kernel.team_bits));
  std::int32_t* const columns = after_rows(all_columns, thread >> kernel.row_bits);
  for (int k = in_row; k < length; k += row_threads) columns[k] = kernel.c.column[begin + k];
  for (int k = member; k < (is_dense ? kernel.capacity : length); k += team) team_sums[k] = Scalar(0);
  meet_row();
  if constexpr (is_dense) {
    add_terms<4>(kernel, a_begin + in_row, a_end, team_sums, [](std::int32_t column) { return column; });
  } else {
    add_terms<1>(kernel, a_begin + in_row, a_end, team_sums,
                 [=](std::int32_t column) { return DeviceRows::find(columns, 0, length, column); });
  }
  meet_row();
  for (int k = in_row; k < length; k += row_threads) {
    const int place = is_dense ? columns[k] : k;
    Scalar total = sums[place];
    for (int other = 1; other < teams; ++other) total += sums[other * kernel.capacity + place];
    kernel.c_values[begin + k] = total;
  }
}

constexpr int most_shared_bytes = 47 << 10;
constexpr int block_warps = block_threads / warp_threads;
constexpr int heavy_capacity = most_shared_bytes / (block_warps * sizeof(Scalar) + sizeof(std::int32_t));

/// Each warp is a team. A row of C is made a stretch at a time.
__device__ void multiply_heavy_row(ByTeams kernel, std::int32_t row) {
  __shared__ cub::Uninitialized<Scalar[block_warps][heavy_capacity]> storage;
  __shared__ std::int32_t columns[heavy_capacity];
  auto& sums = storage.Alias();
  const int thread = static_cast<int>(threadIdx.x);
  const int warp = thread / warp_threads;
  const int lane = thread % warp_threads;
  kernel.team_bits = 5;
  kernel.row_bits = 8;
  const std::int64_t end = kernel.c.row_start[row + 1];
  for (std::int64_t begin = kernel.c.row_start[row]; begin < end; begin += heavy_capacity) {
    const auto length = static_cast<int>(min(end - begin, std::int64_t{heavy_capacity}));
    for (int k = thread; k < length; k += block_threads) columns[k] = kernel.c.column[begin + k];
    for (int k = lane; k < length; k += warp_threads) sums[warp][k] = Scalar(0);
    __syncthreads();
    kernel.first_column = columns[0];
    kernel.c.columns = columns[length - 1] + 1;
    add_terms<4>(kernel, kernel.a.pattern.row_start[row] + lane * block_warps + warp,
                 kernel.a.pattern.row_start[row + 1], sums[warp],
                 [&](std::int32_t column) { return DeviceRows::find(columns, 0, length, column); });
    __syncthreads();
    for (int k = thread; k < length; k += block_threads) {
      Scalar total = sums[0][k];
      for (int other = 1; other < block_warps; ++other) total += sums[other][k];
      kernel.c_values[begin + k] = total;
    }
    __syncthreads();
  }
}

/// Heavy rows tend to be neighbours, so the blocks take the rows in turns: one at a time, or a sector's worth if there
/// are many to look at.
__global__ void __launch_bounds__(block_threads) multiply_heavy_rows(const ByTeams kernel) {
  __shared__ std::int32_t found[block_warps];
  const std::size_t run = kernel.c.rows > 1 << 17 ? 8 : 1;
  const auto row_at = [&](std::size_t i) { return (i / run * gridDim.x + blockIdx.x) * run + i % run; };
  const auto rows = static_cast<std::size_t>(kernel.c.rows);
  for (std::size_t first = 0; row_at(first) < rows; first += block_threads) {
    const std::size_t mine = row_at(first + threadIdx.x);
    const unsigned in_warp = __ballot_sync(whole_warp, mine < rows && kernel.is_heavy(mine));
    __syncthreads();
    if (threadIdx.x % warp_threads == 0) found[threadIdx.x / warp_threads] = static_cast<std::int32_t>(in_warp);
    __syncthreads();
    for (int warp = 0; warp < block_warps; ++warp) {
      for (auto left = static_cast<unsigned>(found[warp]); left != 0; left &= left - 1) {
        const int lane = __ffs(static_cast<int>(left)) - 1;
        multiply_heavy_row(kernel, static_cast<std::int32_t>(row_at(first + (warp * warp_threads + lane))));
      }
    }
  }
}

}  // namespace

int run_on_gpu(const MultiplyMatrices& kernel, const Gpu& gpu) {
  constexpr int resident_threads = 2048;
  const int team = team_for(kernel.b.pattern);
  const int a_length = kernel.a.pattern.entries / std::max(kernel.a.pattern.rows, 1);
  // More teams need more memory to clear and to add up, so a row gets them only if the GPU would otherwise idle.
  const auto idles_with = [&](int threads) {
    return std::int64_t{kernel.c.rows} * threads < std::int64_t{gpu.multiprocessors} * resident_threads;
  };
  int row_threads = team;
  while (row_threads < warp_threads && idles_with(row_threads) && row_threads < a_length) row_threads *= 2;
  if (idles_with(warp_threads) && a_length >= block_threads / 2) row_threads = block_threads;
  const int block_rows = block_threads / row_threads;
  const int bytes_an_entry =
      block_threads / team * static_cast<int>(sizeof(Scalar)) + block_rows * static_cast<int>(sizeof(std::int32_t));
  const int fitting = most_shared_bytes / bytes_an_entry;
  const int c_length = std::min(kernel.c.entries / std::max(kernel.c.rows, 1), fitting);
  const bool is_dense = kernel.c.columns <= fitting;
  const int capacity = is_dense ? kernel.c.columns : std::min({2 * c_length + 9, fitting, 12 * row_threads + 64});
  const int teams = row_threads / team;
  const ByTeams by_teams{kernel, bits_for(team + 1) - 1, bits_for(row_threads + 1) - 1, capacity,
                         std::max(4 * std::min(a_length, 1 << 20), 48 * teams)};
  const int status =
      start_grid(is_dense ? multiply_matrices<true> : multiply_matrices<false>, by_teams, gpu,
                 blocks_for(kernel.c.rows, block_rows), static_cast<std::size_t>(capacity) * bytes_an_entry);
  if (status != cudaSuccess) return status;
  return start_grid(multiply_heavy_rows, by_teams, gpu, std::min(kernel.c.rows, 16 * gpu.multiprocessors));
}

}  // namespace cudamanaged
