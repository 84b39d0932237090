#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/core/gpu_launch.cuh"

namespace cudamanaged {

template <class Body>
__global__ void __launch_bounds__(block_threads) for_each(const Body body) {
  await_previous_kernel();
  const std::size_t first = std::size_t{blockIdx.x} * block_threads * for_each_items<Body> + threadIdx.x;
  const std::size_t second = first + block_threads;
  if (for_each_items<Body> == 2 && second < body.size) {
    const auto a = body.load(first);
    const auto b = body.load(second);
    body.store(first, a);
    body.store(second, b);
  } else if (first < body.size) {
    body.store(first, body.load(first));
  }
}

template <class Body>
int run_on_gpu(const ForEach<Body>& kernel, const Gpu& gpu) {
  return start_early<for_each<Body>>(kernel.body, gpu,
                                     blocks_for(kernel.body.size, std::size_t{block_threads} * for_each_items<Body>));
}

}  // namespace cudamanaged
