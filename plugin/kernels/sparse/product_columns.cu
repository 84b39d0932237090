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
    if (kernel.mask && kernel.mask[k] == 0) continue;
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

}  // namespace

int run_on_gpu(const CollectColumns& kernel, const Gpu& gpu) {
  return start_grid(collect_columns, kernel, gpu, blocks_for(kernel.a.rows, block_threads / kernel.row_threads));
}

}  // namespace cudamanaged
