#include "kernels/core/gpu_launch.cuh"
#include "kernels/sweep/turns.hpp"

namespace cudamanaged {

/// A warp's view of an elimination's progress. The whole warp must make each call.
class RowProgress {
 public:
  /// The number of this block among those that have started, so that it waits only for those. Every thread must call
  /// it.
  __device__ static std::uint32_t draw_ticket(const EliminationProgress& progress) {
    __shared__ std::uint32_t ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(&progress.turn->tickets, 1);
    __syncthreads();
    return ticket;
  }

  __device__ RowProgress(const EliminationProgress& progress, std::int32_t row)
      : turn_(progress.turn), of_row_(progress.of_row), microseconds_(progress.microseconds), row_(row) {}

  /// The earlier rows that previous turns have taken off this one, or `whole_row`.
  __device__ std::uint32_t so_far() const { return of_row_[row_]; }

  /// Looks at the clock, which the first call of a turn starts.
  __device__ bool has_time() const {
    bool is_over = false;
    if (threadIdx.x % warp_threads == 0) {
      std::uint32_t start = turn_->start;
      if (start == 0) start = atomicCAS(const_cast<std::uint32_t*>(&turn_->start), 0, now() | 1U);
      is_over = start != 0 && is_late(start);
    }
    return !__any_sync(whole_warp, is_over);
  }

  /// Returns false if the turn has ended with that row unfinished.
  __device__ bool await(std::int32_t earlier) const {
    constexpr unsigned polls_between_looks = 64;
    bool is_whole = true;
    for (unsigned polls = 1; is_whole && of_row_[earlier] != EliminationProgress::whole_row; ++polls)
      is_whole = polls % polls_between_looks != 0 || !is_late(turn_->start);
    return __all_sync(whole_warp, is_whole);
  }

  /// Leaves the rest of the row to the next turn.
  __device__ void pause(std::uint32_t taken_off) const {
    of_row_[row_] = taken_off;
    turn_->is_over = 1;
  }

  /// For one lane, once the row's values can be seen.
  __device__ void finish() const { of_row_[row_] = EliminationProgress::whole_row; }

 private:
  /// About microseconds.
  __device__ static std::uint32_t now() {
    std::uint64_t nanoseconds = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return static_cast<std::uint32_t>(nanoseconds >> 10U);
  }

  __device__ bool is_late(std::uint32_t start) const {
    return static_cast<std::int32_t>(now() - start) > microseconds_;
  }

  volatile EliminationProgress::Turn* turn_;
  volatile std::uint32_t* of_row_;
  std::int32_t microseconds_;
  std::int32_t row_;
};

}  // namespace cudamanaged
