#include <cub/block/block_scan.cuh>
#include "kernels/core/gpu_launch.cuh"
#include "kernels/sparse/matrix_product.hpp"

namespace cudamanaged {
namespace {

static_assert(CollectColumns::most_threads == block_threads);
constexpr int listed_a_thread = CollectColumns::columns_a_thread;
constexpr int slots_a_thread = 2 * listed_a_thread;
constexpr std::int32_t empty = -1;

/// A row's share of shared memory.
struct ColumnSet {
  __device__ __forceinline__ bool is_full() const { return *static_cast<volatile int*>(count) > most; }
  /// Gives up once the list is full, which the count then shows. So the table is never full.
  __device__ __forceinline__ void insert(std::int32_t column) const {
    for (unsigned slot = static_cast<unsigned>(column) * 2654435761U >> 16U;; ++slot) {
      std::int32_t* const place = table + (slot & (2 * most - 1));
      std::int32_t seen = *static_cast<volatile std::int32_t*>(place);
      if (seen == empty && is_full()) return;
      if (seen == empty) seen = atomicCAS(place, empty, column);
      if (seen == column) return;
      if (seen != empty) continue;
      if (const int at = atomicAdd(count, 1); at < most) list[at] = column;
      return;
    }
  }

  int most;
  std::int32_t *table, *list;
  int* count;
};

/// Each of a row's threads takes whole rows of B. The order in which columns arrive does not show in the result.
__global__ void __launch_bounds__(block_threads) collect_columns(const CollectColumns kernel) {
  __shared__ std::int32_t tables[block_threads * slots_a_thread];
  __shared__ std::int32_t lists[block_threads * listed_a_thread];
  __shared__ int counts[block_threads];
  __shared__ int block_entries;
  __shared__ unsigned long long block_place;
  const int thread = static_cast<int>(threadIdx.x);
  const int member = thread & (kernel.row_threads - 1);
  const int leader = thread - member;
  const std::size_t i = (std::size_t{blockIdx.x} * block_threads + thread) >> (__ffs(kernel.row_threads) - 1);
  const bool has_row = i < kernel.size;
  const std::int32_t row = has_row ? kernel.row_at(i) : 0;
  const bool is_too_long = has_row && kernel.is_too_long(row);
  const ColumnSet set{kernel.row_threads * listed_a_thread, tables + std::ptrdiff_t{leader} * slots_a_thread,
                      lists + std::ptrdiff_t{leader} * listed_a_thread, counts + leader};
  for (int k = 0; k < slots_a_thread; ++k) tables[k * block_threads + thread] = empty;
  counts[thread] = 0;
  if (thread == 0) block_entries = 0;
  __syncthreads();

  const std::uint32_t end = has_row && !is_too_long ? kernel.a.row_start[row + 1] : 0;
  for (std::uint32_t k = has_row ? kernel.a.row_start[row] + member : 0; k < end; k += kernel.row_threads) {
    if (kernel.mask && kernel.mask[k] % 2 == 0) continue;
    const std::int32_t inner = kernel.a.column[k];
    const std::int32_t last = kernel.b.row_start[inner + 1];
    constexpr int together = 4;
    for (std::int64_t l = kernel.b.row_start[inner]; l < last && !set.is_full(); l += together) {
      std::int32_t columns[together];
#pragma unroll
      for (int j = 0; j < together; ++j) columns[j] = l + j < last ? kernel.b.column[l + j] : empty;
#pragma unroll
      for (const std::int32_t column : columns) {
        if (column != empty) set.insert(column);
      }
    }
  }
  __syncthreads();

  const int count = *set.count;
  const bool overflows = count > set.most || is_too_long;
  __syncthreads();
  if (has_row && member == 0) {
    kernel.note_row(row, count, overflows);
    // From here on, the row's place within the block's.
    *set.count = atomicAdd(&block_entries, overflows && kernel.overflowed_rows ? 0 : count);
  }
  __syncthreads();
  if (thread == 0) block_place = atomicAdd(&kernel.totals->entries, block_entries);
  __syncthreads();
  const unsigned long long place = block_place + *set.count;
  if (!has_row || overflows || place + count > kernel.room) return;
  if (member == 0) kernel.places[row] = static_cast<std::int32_t>(place);
  for (int k = member; k < count; k += kernel.row_threads) {
    int smaller = 0;
    for (int other = 0; other < count; ++other) smaller += set.list[other] < set.list[k] ? 1 : 0;
    kernel.listed[place + smaller] = set.list[k];
  }
}

struct InTeams : CollectColumns {
  int team;
};

/// A block takes a row, and teams of its threads take rows of B. The bitmap gives the columns in order.
__global__ void __launch_bounds__(block_threads) mark_columns(const InTeams kernel) {
  extern __shared__ unsigned marks[];
  using Scan = cub::BlockScan<int, block_threads>;
  __shared__ Scan::TempStorage scratch;
  __shared__ unsigned long long place;
  const int thread = static_cast<int>(threadIdx.x);
  const int words = (kernel.b.columns + 31) / 32;
  const std::int32_t row = kernel.row_at(blockIdx.x);
  for (int k = thread; k < words; k += block_threads) marks[k] = 0;
  __syncthreads();
  const std::uint32_t end = kernel.a.row_start[row + 1];
  for (std::uint32_t k = kernel.a.row_start[row] + thread / kernel.team; k < end; k += block_threads / kernel.team) {
    if (kernel.mask && kernel.mask[k] % 2 == 0) continue;
    const std::int32_t inner = kernel.a.column[k];
    const std::uint32_t last = kernel.b.row_start[inner + 1];
#pragma unroll 4
    for (std::uint32_t l = kernel.b.row_start[inner] + thread % kernel.team; l < last; l += kernel.team) {
      const std::uint32_t column = kernel.b.column[l];
      const unsigned bit = 1U << column % 32;
      if ((*static_cast<volatile unsigned*>(marks + column / 32) & bit) == 0) atomicOr(marks + column / 32, bit);
    }
  }
  __syncthreads();

  const int share = (words + block_threads - 1) / block_threads;
  const int last_word = min(words, (thread + 1) * share);
  int before = 0;
  int count = 0;
  for (int k = thread * share; k < last_word; ++k) before += __popc(marks[k]);
  Scan(scratch).ExclusiveSum(before, before, count);
  if (thread == 0) {
    place = atomicAdd(&kernel.totals->entries, count);
    kernel.places[row] = static_cast<std::int32_t>(place);
    kernel.note_row(row, count, false);
  }
  __syncthreads();
  if (place + count > kernel.room) return;
  for (int k = thread * share; k < last_word; ++k) {
    for (unsigned left = marks[k]; left != 0; left &= left - 1)
      kernel.listed[place + before++] = 32 * k + __ffs(static_cast<int>(left)) - 1;
  }
}

}  // namespace

int run_on_gpu(const CollectColumns& kernel, const Gpu& gpu) {
  if (kernel.marks())
    return start_grid(mark_columns, InTeams{kernel, std::max(team_for(kernel.b) / 2, 1)}, gpu,
                      static_cast<unsigned>(kernel.size), (kernel.b.columns / 32 + 1) * sizeof(unsigned));
  return start_grid(collect_columns, kernel, gpu, blocks_for(kernel.size, block_threads / kernel.row_threads));
}

}  // namespace cudamanaged
