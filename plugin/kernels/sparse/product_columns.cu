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
  /// Gives up once the list is full, which the count then shows. So the table is never full.
  __device__ __forceinline__ void insert(std::int32_t column) const {
    for (unsigned slot = static_cast<unsigned>(column) * 2654435761U >> 16U;; ++slot) {
      std::int32_t* const place = table + (slot & (2 * most - 1));
      std::int32_t seen = *static_cast<volatile std::int32_t*>(place);
      if (seen == empty && *static_cast<volatile int*>(count) > most) return;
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
  const std::size_t row = (std::size_t{blockIdx.x} * block_threads + thread) >> (__ffs(kernel.row_threads) - 1);
  const bool has_row = row < static_cast<std::size_t>(kernel.a.rows);
  const ColumnSet set{kernel.row_threads * listed_a_thread, tables + std::ptrdiff_t{leader} * slots_a_thread,
                      lists + std::ptrdiff_t{leader} * listed_a_thread, counts + leader};
  for (int k = 0; k < slots_a_thread; ++k) tables[k * block_threads + thread] = empty;
  counts[thread] = 0;
  if (thread == 0) block_entries = 0;
  __syncthreads();

  const std::uint32_t end = has_row ? kernel.a.row_start[row + 1] : 0;
  for (std::uint32_t k = has_row ? kernel.a.row_start[row] + member : 0; k < end; k += kernel.row_threads) {
    if (kernel.mask && kernel.mask[k] % 2 == 0) continue;
    const std::int32_t inner = kernel.a.column[k];
    const std::int32_t last = kernel.b.row_start[inner + 1];
    for (std::int32_t l = kernel.b.row_start[inner]; l < last; ++l) set.insert(kernel.b.column[l]);
  }
  __syncthreads();

  const int count = *set.count;
  __syncthreads();
  if (has_row && member == 0) {
    kernel.row_start[row] = count;
    *set.count = atomicAdd(&block_entries, count);  // From here on, the row's place within the block's.
    if (count > set.most) kernel.totals->overflowed = 1;
    if (row == 0) kernel.row_start[kernel.a.rows] = 0;
  }
  __syncthreads();
  if (thread == 0) block_place = atomicAdd(&kernel.totals->entries, block_entries);
  __syncthreads();
  const unsigned long long place = block_place + *set.count;
  if (!has_row || count > set.most || place + count > kernel.room) return;
  if (member == 0) kernel.places[row] = static_cast<std::int32_t>(place);
  for (int k = member; k < count; k += kernel.row_threads) {
    int smaller = 0;
    for (int other = 0; other < count; ++other) smaller += set.list[other] < set.list[k] ? 1 : 0;
    kernel.listed[place + smaller] = set.list[k];
  }
}

/// A block takes a row, and its warps take rows of B. The bitmap gives the columns in order.
__global__ void __launch_bounds__(block_threads) mark_columns(const CollectColumns kernel) {
  extern __shared__ unsigned marks[];
  using Scan = cub::BlockScan<int, block_threads>;
  __shared__ Scan::TempStorage scratch;
  __shared__ unsigned long long place;
  const int thread = static_cast<int>(threadIdx.x);
  const int words = (kernel.b.columns + 31) / 32;
  const unsigned row = blockIdx.x;
  for (int k = thread; k < words; k += block_threads) marks[k] = 0;
  __syncthreads();
  const std::uint32_t end = kernel.a.row_start[row + 1];
  for (std::uint32_t k = kernel.a.row_start[row] + thread / warp_threads; k < end; k += block_threads / warp_threads) {
    if (kernel.mask && kernel.mask[k] % 2 == 0) continue;
    const std::int32_t inner = kernel.a.column[k];
    const std::uint32_t last = kernel.b.row_start[inner + 1];
    for (std::uint32_t l = kernel.b.row_start[inner] + thread % warp_threads; l < last; l += warp_threads) {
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
    kernel.row_start[row] = count;
    if (row == 0) kernel.row_start[kernel.a.rows] = 0;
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
    return start_grid(mark_columns, kernel, gpu, kernel.a.rows, (kernel.b.columns / 32 + 1) * sizeof(unsigned));
  return start_grid(collect_columns, kernel, gpu, blocks_for(kernel.a.rows, block_threads / kernel.row_threads));
}

}  // namespace cudamanaged
