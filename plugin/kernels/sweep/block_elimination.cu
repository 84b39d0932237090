#include <algorithm>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/dense/inverse.hpp"
#include "kernels/sweep/block_elimination.hpp"
#include "kernels/sweep/shared_scalars.cuh"
#include "kernels/sweep/turns.cuh"

namespace cudamanaged {
namespace {

struct Warp {
  static constexpr int members = warp_threads;
  int member;

  CUDAMANAGED_INLINE static void meet() {
#if defined(__CUDA_ARCH__)
    __syncwarp();
#endif
  }
};

/// A warp's work on one row of blocks. Each lane keeps to the same places of every block.
class RowElimination {
 public:
  __device__ RowElimination(const EliminateBlocks& kernel, const RowProgress& progress, Scalar* shared)
      : kernel_(kernel),
        progress_(progress),
        n_(kernel.block),
        area_(n_ * n_),
        lane_(static_cast<int>(threadIdx.x % warp_threads)),
        multiplier_(shared),
        operand_(shared + area_) {}

  /// Takes the row that entry k names off the entries from k to `end`. Returns false, having done nothing, if the turn
  /// ends first.
  __device__ bool subtract(std::int32_t k, std::int32_t end) const {
    const SquareRows& pattern = kernel_.pattern;
    const std::int32_t earlier = pattern.column[k];
    const std::int32_t upper_end = pattern.row_start[earlier + 1];
    const auto matching = [&](std::int32_t first) {
      if (lane_ >= upper_end - first) return -1;
      const std::int32_t found = DeviceRows::find(pattern.column, k, end, pattern.column[first + lane_]);
      return pattern.column[found] == pattern.column[first + lane_] ? found : -1;
    };
    std::int32_t first = pattern.diagonal[earlier] + 1;
    std::int32_t target = matching(first);
    fetch(operand_, block_at(kernel_.values, k));
    if (!progress_.await(earlier)) return false;
    __threadfence();
    for (int at = lane_; at < area_; at += warp_threads)
      multiplier_[at] = product(operand_, block_at(kernel_.inverses, earlier), at);
    __syncwarp();
    for (; first < upper_end; first += warp_threads, target = matching(first)) {
      for (unsigned left = __ballot_sync(whole_warp, target >= 0); left != 0; left &= left - 1) {
        const int finder = __ffs(static_cast<int>(left)) - 1;
        Scalar* const to = block_at(kernel_.values, __shfl_sync(whole_warp, target, finder));
        for (int at = lane_; at < area_; at += warp_threads)
          store_at_once(to + at,
                        load_fresh(to + at) - product(multiplier_, block_at(kernel_.values, first + finder), at));
      }
    }
    __syncwarp();
    return true;
  }

  __device__ void finish(std::int32_t row) const {
    Scalar* const diagonal = block_at(kernel_.values, kernel_.pattern.diagonal[row]);
    fetch(operand_, diagonal);
    const bool is_regular = invert(Warp{lane_}, operand_, n_, reinterpret_cast<std::int32_t*>(multiplier_));
    for (int at = lane_; at < area_; at += warp_threads) {
      store_at_once(block_at(kernel_.inverses, row) + at, operand_[at]);
      if (!is_regular) store_at_once(diagonal + at, Scalar(0));
    }
    __threadfence();
    __syncwarp();
    if (lane_ == 0) progress_.finish();
  }

 private:
  __device__ Scalar* block_at(Scalar* blocks, std::size_t k) const { return blocks + k * area_; }

  __device__ void fetch(Scalar* to, const Scalar* from) const {
    for (int at = lane_; at < area_; at += warp_threads) to[at] = load_fresh(from + at);
    __syncwarp();
  }

  /// One entry of a b, where another warp has written b.
  __device__ Scalar product(const Scalar* a, const Scalar* b, int at) const {
    const int i = at % n_;
    Scalar sum(0);
#pragma unroll 4
    for (int k = 0; k < n_; ++k) sum += a[k * n_ + i] * load_fresh(b + (at - i + k));
    return sum;
  }

  const EliminateBlocks& kernel_;
  const RowProgress& progress_;
  int n_, area_, lane_;
  Scalar *multiplier_, *operand_;
};

__global__ void __launch_bounds__(block_threads) eliminate_blocks(const EliminateBlocks kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  const SquareRows& pattern = kernel.pattern;
  const std::uint32_t ticket = RowProgress::draw_ticket(kernel.progress);
  const std::size_t warp = threadIdx.x / warp_threads;
  const std::size_t step = std::size_t{ticket} * (blockDim.x / warp_threads) + warp;
  if (step >= static_cast<std::size_t>(pattern.rows)) return;
  const std::int32_t row = kernel.by_level[step];
  const RowProgress progress(kernel.progress, row);
  const std::uint32_t so_far = progress.so_far();
  if (so_far == EliminationProgress::whole_row) return;
  const RowElimination work(kernel, progress, reinterpret_cast<Scalar*>(shared) + 2 * kernel.area() * warp);
  const std::int32_t begin = pattern.row_start[row];
  const std::int32_t first = begin + static_cast<std::int32_t>(so_far);
  for (std::int32_t k = first; k < pattern.diagonal[row]; ++k) {
    const bool goes_on = (k - first) % warp_threads != 0 || progress.has_time();
    if (!goes_on || !work.subtract(k, pattern.row_start[row + 1])) return progress.pause(k - begin);
  }
  work.finish(row);
}

}  // namespace

int run_on_gpu(const EliminateBlocks& kernel, const Gpu& gpu) {
  constexpr std::size_t shared_limit = 46 * std::size_t{1024};
  const std::size_t bytes_a_warp = 2 * kernel.area() * sizeof(Scalar);
  const std::size_t warps = std::min<std::size_t>(block_threads / warp_threads, shared_limit / bytes_a_warp);
  return start_grid(eliminate_blocks, kernel, gpu, blocks_for(kernel.pattern.rows, warps), warps * bytes_a_warp,
                    static_cast<int>(warps) * warp_threads);
}

}  // namespace cudamanaged
