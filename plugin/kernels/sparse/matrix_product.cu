#include <algorithm>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/sparse/matrix_product.hpp"

namespace cudamanaged {
namespace {

/// A team walks one row of B at a time. A row of C has some teams, which share out A's entries, and each adds into a
/// copy of its own in shared memory. Those teams fit in a warp, or fill the block.
struct ByTeams : MultiplyMatrices {
  int team;
  int teams;
  int capacity;  ///< A longer row of C is left to one team, and to global memory.
};

struct MeetInWarp {
  unsigned members;
  CUDAMANAGED_INLINE void operator()() const {
#if defined(__CUDA_ARCH__)
    __syncwarp(members);
#endif
  }
};

__device__ Scalar from_member(unsigned members, Scalar value, int member, int team) {
  auto* const parts = reinterpret_cast<Real*>(&value);
  for (std::size_t k = 0; k < sizeof(Scalar) / sizeof(Real); ++k)
    parts[k] = __shfl_sync(members, parts[k], member, team);
  return value;
}

/// Adds the terms of A's entries from `first` on, one for each member, into a row with these columns.
__device__ void add_terms(const ByTeams& kernel, std::int32_t first, std::int32_t count, int member, unsigned members,
                          const std::int32_t* columns, std::int32_t length, Scalar* sums) {
  const DeviceRows& b = kernel.b.pattern;
  const std::int32_t mine = first + min(member, count - 1);
  const std::int32_t inner = kernel.a.pattern.column[mine];
  const Scalar my_factor = kernel.a.values[mine];
  const std::uint32_t my_begin = b.row_start[inner];
  const std::uint32_t my_end = b.row_start[inner + 1];
  struct Term {
    std::uint32_t entry, end;
    std::int32_t column;
    Scalar value;
  };
  const auto load = [&](std::uint32_t entry, std::uint32_t end) {
    return entry < end ? Term{entry, end, b.column[entry], kernel.b.values[entry]} : Term{entry, end, 0, Scalar(0)};
  };
  const auto first_term = [&](int k) {
    return load(__shfl_sync(members, my_begin, k, kernel.team) + member, __shfl_sync(members, my_end, k, kernel.team));
  };
  Term next = first_term(0);
  for (int k = 0; k < count; ++k) {
    Term term = next;
    if (k + 1 < count) next = first_term(k + 1);
    const Scalar factor = from_member(members, my_factor, k, kernel.team);
    for (; term.entry < term.end; term = load(term.entry + kernel.team, term.end)) {
      if (kernel.takes(term.column)) sums[DeviceRows::find(columns, 0, length, term.column)] += factor * term.value;
    }
    __syncwarp(members);
  }
}

__global__ void __launch_bounds__(block_threads) multiply_matrices(const ByTeams kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  const int row_threads = kernel.team * kernel.teams;
  const int block_rows = block_threads / row_threads;
  const int thread = static_cast<int>(threadIdx.x);
  const std::size_t row = std::size_t{blockIdx.x} * block_rows + thread / row_threads;
  if (row >= static_cast<std::size_t>(kernel.c.rows)) return;
  const auto lanes_of = [lane = thread % warp_threads](int size) {
    return whole_warp >> (warp_threads - size) << (lane - lane % size);
  };
  const int in_row = thread % row_threads;
  const int member = thread % kernel.team;
  const unsigned members = lanes_of(kernel.team);
  const std::int32_t begin = kernel.c.row_start[row];
  const std::int32_t length = kernel.c.row_start[row + 1] - begin;
  if (length == 0) return;
  if (length > kernel.capacity) {
    if (in_row < kernel.team)
      kernel.multiply_row(static_cast<std::int32_t>(row), member, kernel.team, MeetInWarp{members});
    return;
  }

  const auto meet_row = [&] { row_threads > warp_threads ? __syncthreads() : __syncwarp(lanes_of(row_threads)); };
  auto* const all_sums = reinterpret_cast<Scalar*>(shared);
  Scalar* const sums = all_sums + thread / row_threads * kernel.teams * kernel.capacity;
  std::int32_t* const columns =
      reinterpret_cast<std::int32_t*>(all_sums + block_rows * kernel.teams * kernel.capacity) +
      thread / row_threads * kernel.capacity;
  Scalar* const team_sums = sums + in_row / kernel.team * kernel.capacity;
  for (int k = in_row; k < length; k += row_threads) columns[k] = kernel.c.column[begin + k];
  for (int k = member; k < length; k += kernel.team) team_sums[k] = Scalar(0);
  meet_row();
  const std::int64_t end = kernel.a.pattern.row_start[row + 1];
  for (std::int64_t k = std::int64_t{kernel.a.pattern.row_start[row]} + in_row - member; k < end; k += row_threads) {
    add_terms(kernel, static_cast<std::int32_t>(k), min(kernel.team, static_cast<int>(end - k)), member, members,
              columns, length, team_sums);
  }
  meet_row();
  for (int k = in_row; k < length; k += row_threads) {
    Scalar total = sums[k];
    for (int team = 1; team < kernel.teams; ++team) total += sums[team * kernel.capacity + k];
    kernel.c_values[begin + k] = total;
  }
}

}  // namespace

int run_on_gpu(const MultiplyMatrices& kernel, const Gpu& gpu) {
  constexpr int most_shared_bytes = 48 << 10;
  constexpr int resident_warps = 64;
  const int team = team_for(kernel.b.pattern);
  const int a_length = kernel.a.pattern.entries / std::max(kernel.a.pattern.rows, 1);
  int teams = 1;
  while (team * teams < warp_threads && 2 * team * teams <= a_length) teams *= 2;
  if (kernel.c.rows < gpu.multiprocessors * resident_warps && a_length >= block_threads / 2)
    teams = block_threads / team;
  const int block_rows = block_threads / (team * teams);
  const int bytes_an_entry =
      block_rows * (teams * static_cast<int>(sizeof(Scalar)) + static_cast<int>(sizeof(std::int32_t)));
  const int c_length = std::min(kernel.c.entries / std::max(kernel.c.rows, 1), most_shared_bytes);
  const int capacity = std::min(2 * c_length + 9, most_shared_bytes / bytes_an_entry);
  return start_grid(multiply_matrices, ByTeams{kernel, team, teams, capacity}, gpu,
                    blocks_for(kernel.c.rows, block_rows), static_cast<std::size_t>(capacity) * bytes_an_entry);
}

}  // namespace cudamanaged
