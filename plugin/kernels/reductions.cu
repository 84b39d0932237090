#include <algorithm>
#include <cub/warp/warp_reduce.cuh>

#include "kernels/gpu_launch.cuh"
#include "kernels/reductions.hpp"

namespace cudamanaged {
namespace {

constexpr int block_warps = block_threads / warp_threads;

/// Enough loads in flight to cover the memory's latency, within the registers that the sums leave.
template <class Body>
constexpr int items_per_thread = Body::width <= 2   ? 4
                                 : Body::width <= 4 ? 2
                                                    : 1;
template <class Body>
constexpr int blocks_per_multiprocessor = Body::width * sizeof(typename Body::Value) <= 16    ? 6
                                          : Body::width * sizeof(typename Body::Value) <= 64  ? 4
                                          : Body::width * sizeof(typename Body::Value) <= 256 ? 2
                                                                                              : 1;

template <class Body>
struct Combine {
  using Value = typename Body::Value;
  __device__ Value operator()(const Value& a, const Value& b) const { return Body::combine(a, b); }
};

/// Reduces each of a block's values at once. Thread k returns the k-th.
template <class Body>
__device__ typename Body::Value reduce_block(const Reduced<Body>& mine, int count) {
  using Value = typename Body::Value;
  using WarpReduce = cub::WarpReduce<Value>;
  __shared__ typename WarpReduce::TempStorage scratch[block_warps];
  __shared__ cub::Uninitialized<Value[block_warps][Body::width]> storage;
  auto& by_warp = storage.Alias();

  const unsigned warp = threadIdx.x / warp_threads;
#pragma unroll
  for (int k = 0; k < Body::width; ++k) {
    if (k >= count) break;
    const Value value = WarpReduce(scratch[warp]).Reduce(mine.at[k], Combine<Body>());
    if (threadIdx.x % warp_threads == 0) by_warp[warp][k] = value;
    __syncwarp();
  }
  __syncthreads();
  Value total = Body::identity();
  if (static_cast<int>(threadIdx.x) < count) {
    for (const auto& values : by_warp) total = Body::combine(total, values[threadIdx.x]);
  }
  return total;
}

template <class Body>
__device__ Reduced<Body> identities() {
  Reduced<Body> values;
#pragma unroll
  for (auto& value : values.at) value = Body::identity();
  return values;
}

/// Adds `Items` terms to each value, with all their loads issued before the first is used.
template <int Items, class Body, class Term>
__device__ void accumulate(Reduced<Body>& values, int count, Term term) {
  typename Body::Value terms[Items][Body::width];
#pragma unroll
  for (int item = 0; item < Items; ++item) {
#pragma unroll
    for (int k = 0; k < Body::width; ++k) terms[item][k] = k < count ? term(item, k) : Body::identity();
  }
#pragma unroll
  for (int item = 0; item < Items; ++item) {
#pragma unroll
    for (int k = 0; k < Body::width; ++k) values.at[k] = Body::combine(values.at[k], terms[item][k]);
  }
}

template <class Body>
__global__ void __launch_bounds__(block_threads, blocks_per_multiprocessor<Body>) reduce(const Reduce<Body> kernel) {
  constexpr int items = items_per_thread<Body>;
  constexpr std::size_t tile_size = std::size_t{block_threads} * items;
  const Body& body = kernel.body;
  const int count = body.count();
  const bool has_result = static_cast<int>(threadIdx.x) < count;

  // Other kernels run from front to back, so going from back to front starts with what they left in L2.
  Reduced<Body> values = identities<Body>();
  const auto tiles = static_cast<std::int64_t>((body.size + tile_size - 1) / tile_size);
  for (std::int64_t tile = tiles - 1 - blockIdx.x; tile >= 0; tile -= gridDim.x) {
    const std::size_t first = tile * tile_size + threadIdx.x;
    if (first + tile_size - block_threads < body.size) {
      accumulate<items, Body>(values, count,
                              [&](std::size_t item, int k) { return body.term(first + item * block_threads, k); });
    } else if constexpr (items > 1) {
      for (std::size_t i = first; i < body.size; i += block_threads) {
        accumulate<1, Body>(values, count, [&](int, int k) { return body.term(i, k); });
      }
    }
  }
  auto total = reduce_block<Body>(values, count);

  if (gridDim.x > 1) {
    __shared__ bool is_last;
    const auto partial = [&](unsigned block, unsigned k) { return kernel.partial_results + k * gridDim.x + block; };
    if (has_result) {
      *partial(blockIdx.x, threadIdx.x) = total;
      __threadfence();
    }
    __syncthreads();
    if (threadIdx.x == 0) is_last = arrives_last(kernel.signal.arrivals, gridDim.x);
    __syncthreads();
    if (!is_last) return;
    __threadfence();

    values = identities<Body>();
    for (unsigned block = threadIdx.x; block < gridDim.x; block += block_threads) {
      accumulate<1, Body>(values, count, [&](int, int k) { return *partial(block, k); });
    }
    total = reduce_block<Body>(values, count);
  }
  if (has_result) kernel.signal.send(total, static_cast<int>(threadIdx.x));
}

}  // namespace

template <class Body>
int run_on_gpu(const Reduce<Body>& kernel, const Platform& platform) {
  static_assert(sizeof(Reduced<Body>) <= Signal::max_bytes);
  const unsigned tiles = blocks_for(kernel.body.size, std::size_t{block_threads} * items_per_thread<Body>);
  const unsigned resident = platform.multiprocessors * blocks_per_multiprocessor<Body>;
  return start_grid(reduce<Body>, kernel, std::min({tiles, resident, unsigned{Mailbox::max_blocks}}));
}

template int run_on_gpu(const Reduce<reduction::Sum>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::SumOfSquares>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::BothNorms>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::MaxNorm>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::MaxRatio>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::DotAndNorm>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::Extreme<true>>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::Extreme<false>>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::Dots<1>>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::Dots<4>>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::Dots<8>>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::Dots<16>>&, const Platform&);
template int run_on_gpu(const Reduce<reduction::Dots<32>>&, const Platform&);

}  // namespace cudamanaged
