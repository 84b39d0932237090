#pragma once

#include <algorithm>

#include "kernels/core/grid_reduce.cuh"
#include "kernels/core/reduce.hpp"

namespace cudamanaged {

/// Enough loads in flight to cover the memory's latency, within the registers that the sums leave.
template <class Body>
inline constexpr int reduce_items = Body::width <= 2   ? 4
                                    : Body::width <= 4 ? 2
                                                       : 1;
template <class Body>
inline constexpr int reduce_blocks = Body::width * sizeof(typename Body::Value) <= 16    ? 6
                                     : Body::width * sizeof(typename Body::Value) <= 64  ? 4
                                     : Body::width * sizeof(typename Body::Value) <= 256 ? 2
                                                                                         : 1;

template <class Body>
__global__ void __launch_bounds__(block_threads, reduce_blocks<Body>) reduce(const Reduce<Body> kernel) {
  await_previous_kernel();
  constexpr int items = reduce_items<Body>;
  constexpr std::size_t tile_size = std::size_t{block_threads} * items;
  const Body& body = kernel.body;
  const int count = body.count();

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
  typename Body::Value total;
  if (!reduce_grid<Body>(values, count, kernel.partial_results, kernel.signal.arrivals, total)) return;
  if (static_cast<int>(threadIdx.x) < count) kernel.signal.send(total, static_cast<int>(threadIdx.x));
}

template <class Body>
int run_on_gpu(const Reduce<Body>& kernel, const Gpu& gpu) {
  static_assert(sizeof(Reduced<Body>) <= Mailbox::max_partial_bytes);
  const unsigned tiles = blocks_for(kernel.body.size, std::size_t{block_threads} * reduce_items<Body>);
  const unsigned resident = gpu.multiprocessors * reduce_blocks<Body>;
  return start_early<reduce<Body>>(kernel, gpu, std::min({tiles, resident, unsigned{Mailbox::max_blocks}}));
}

}  // namespace cudamanaged
