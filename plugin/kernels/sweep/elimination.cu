#include "kernels/sweep/elimination.hpp"
#include "kernels/sweep/shared_scalars.cuh"
#include "kernels/sweep/turns.cuh"

namespace cudamanaged {
namespace {

constexpr int rows_a_block = block_threads / warp_threads;

/// The entry of [begin, end) that has the column of entry `other`, or -1. There is none from `others_end` on.
__device__ std::int32_t matching_entry(const std::int32_t* column, std::int32_t begin, std::int32_t end,
                                       std::uint32_t other, std::uint32_t others_end) {
  if (other >= others_end) return -1;
  const std::int32_t found = DeviceRows::find(column, begin, end, column[other]);
  return column[found] == column[other] ? found : -1;
}

/// A warp takes each row, and takes the rows before it off one by one, as they become known.
__global__ void __launch_bounds__(block_threads) eliminate(const Eliminate kernel) {
  const SquareRows& pattern = kernel.lu.pattern;
  Scalar* const values = kernel.lu.values;
  const std::size_t step =
      std::size_t{RowProgress::draw_ticket(kernel.progress)} * rows_a_block + threadIdx.x / warp_threads;
  if (step >= static_cast<std::size_t>(pattern.rows)) return;
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const std::int32_t row = kernel.by_level[step];
  const std::int32_t begin = pattern.row_start[row];
  const std::int32_t diagonal = pattern.diagonal[row];
  const std::int32_t end = pattern.row_start[row + 1];
  const RowProgress progress(kernel.progress, row);
  const std::uint32_t so_far = progress.so_far();
  if (so_far == EliminationProgress::whole_row) return;
  const std::int32_t first = begin + static_cast<std::int32_t>(so_far);

  std::int32_t my_row = 0, my_pivot = 0, my_end = 0;  // The lanes look up the next rows together.
  for (std::int32_t k = first; k < diagonal; ++k) {
    const int place = (k - first) % warp_threads;
    if (place == 0 && !progress.has_time()) return progress.pause(k - begin);
    if (place == 0 && lane < diagonal - k) {
      my_row = pattern.column[k + lane];
      my_pivot = pattern.diagonal[my_row];
      my_end = pattern.row_start[my_row + 1];
    }
    const std::int32_t earlier = __shfl_sync(whole_warp, my_row, place);
    const std::uint32_t pivot = __shfl_sync(whole_warp, my_pivot, place);
    const std::uint32_t upper_end = __shfl_sync(whole_warp, my_end, place);
    std::uint32_t upper = pivot + 1 + lane;
    std::int32_t target = matching_entry(pattern.column, k, end, upper, upper_end);
    const Scalar entry = load_fresh(values + k);
    Scalar updated = target < 0 ? Scalar(0) : load_fresh(values + target);
    if (!progress.await(earlier)) return progress.pause(k - begin);
    const Scalar factor = target < 0 ? Scalar(0) : load_fresh(values + upper);
    const Scalar multiplier = entry / load_fresh(values + pivot);
    if (target >= 0) store_at_once(values + target, updated - multiplier * factor);
    for (upper += warp_threads; upper < upper_end; upper += warp_threads) {
      target = matching_entry(pattern.column, k, end, upper, upper_end);
      if (target >= 0)
        store_at_once(values + target, load_fresh(values + target) - multiplier * load_fresh(values + upper));
    }
    __syncwarp();
    if (lane == 0) store_at_once(values + k, multiplier);
  }
  if (lane > 0) return;
  if (kernel.boost.tolerance >= 0) store_at_once(values + diagonal, kernel.boost(load_fresh(values + diagonal)));
  __threadfence();
  progress.finish();
}

}  // namespace

int run_on_gpu(const Eliminate& kernel, const Gpu& gpu) {
  return start_grid(eliminate, kernel, gpu, blocks_for(kernel.lu.pattern.rows, rows_a_block));
}

}  // namespace cudamanaged
