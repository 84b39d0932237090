#include "kernels/elementwise.hpp"
#include "kernels/formulas.hpp"
#include "kernels/gpu_launch.cuh"

namespace cudamanaged {
namespace {

// Two scalar loads a thread reach the copy rate, and unlike wider ones they work at any offset.
constexpr int items_per_thread = 2;

template <class Body>
__global__ void __launch_bounds__(block_threads) for_each(const Body body) {
  const std::size_t first = std::size_t{blockIdx.x} * block_threads * items_per_thread + threadIdx.x;
  const std::size_t second = first + block_threads;
  if (second < body.size) {
    const auto a = body.load(first);
    const auto b = body.load(second);
    body.store(first, a);
    body.store(second, b);
  } else if (first < body.size) {
    body.store(first, body.load(first));
  }
}

}  // namespace

template <class Body>
int run_on_gpu(const ForEach<Body>& kernel, const Platform&) {
  return start_grid(for_each<Body>, kernel.body,
                    blocks_for(kernel.body.size, std::size_t{block_threads} * items_per_thread));
}

template int run_on_gpu(const ForEach<Map<formula::Constant>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Identity>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Scale>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Shift>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Reciprocal>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Abs>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::SqrtAbs>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Exp>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Log>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Conjugate>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Axpy>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Axpby>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Axpbypcz>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Multiply>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Divide>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Max>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::Min>>&, const Platform&);
template int run_on_gpu(const ForEach<Map<formula::MaxAbs>>&, const Platform&);
template int run_on_gpu(const ForEach<Swap>&, const Platform&);
template int run_on_gpu(const ForEach<LinearCombination>&, const Platform&);
template int run_on_gpu(const ForEach<Gather>&, const Platform&);
template int run_on_gpu(const ForEach<Scatter>&, const Platform&);

}  // namespace cudamanaged
