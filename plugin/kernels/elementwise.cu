#include "kernels/elementwise.hpp"
#include "kernels/formulas.hpp"
#include "kernels/gpu_launch.cuh"
#include "kernels/krylov.hpp"
#include "kernels/matrix_edits.hpp"
#include "kernels/matrix_product.hpp"

namespace cudamanaged {
namespace {

// Two scalar loads a thread reach the copy rate, and unlike wider ones they work at any offset.
// A swap, with its four streams, is faster with one.
template <class Body>
constexpr int items_per_thread = std::is_same_v<Body, Swap> ? 1 : 2;

template <class Body>
__global__ void __launch_bounds__(block_threads) for_each(const Body body) {
  await_previous_kernel();
  const std::size_t first = std::size_t{blockIdx.x} * block_threads * items_per_thread<Body> + threadIdx.x;
  const std::size_t second = first + block_threads;
  if (items_per_thread<Body> == 2 && second < body.size) {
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
int run_on_gpu(const ForEach<Body>& kernel, const Gpu& gpu) {
  return start_early<for_each<Body>>(kernel.body, gpu,
                                     blocks_for(kernel.body.size, std::size_t{block_threads} * items_per_thread<Body>));
}

template int run_on_gpu(const ForEach<Map<formula::Constant>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Identity>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Scale>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Shift>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Reciprocal>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Abs>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::SqrtAbs>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Exp>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Log>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Conjugate>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Axpy>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Axpby>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Axpbypcz>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Multiply>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Divide>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Max>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Min>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::MaxAbs>>&, const Gpu&);
template int run_on_gpu(const ForEach<Swap>&, const Gpu&);
template int run_on_gpu(const ForEach<LinearCombination>&, const Gpu&);
template int run_on_gpu(const ForEach<Gather>&, const Gpu&);
template int run_on_gpu(const ForEach<Scatter>&, const Gpu&);
template int run_on_gpu(const ForEach<Assemble>&, const Gpu&);
template int run_on_gpu(const ForEach<AddAt>&, const Gpu&);
template int run_on_gpu(const ForEach<SetDiagonal>&, const Gpu&);
template int run_on_gpu(const ForEach<ScaleRows>&, const Gpu&);
template int run_on_gpu(const ForEach<ScaleColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<ZeroRows>&, const Gpu&);
template int run_on_gpu(const ForEach<ZeroColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<FoldRows>&, const Gpu&);
template int run_on_gpu(const ForEach<CountProductTerms>&, const Gpu&);
template int run_on_gpu(const ForEach<ListProductTerms>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyCoordinates>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyTransposed>&, const Gpu&);
template int run_on_gpu(const ForEach<FindRowStarts>&, const Gpu&);
template int run_on_gpu(const ForEach<TakeColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<CopyIndices>&, const Gpu&);
template int run_on_gpu(const ForEach<PutState>&, const Gpu&);
template int run_on_gpu(const ForEach<SendState>&, const Gpu&);

}  // namespace cudamanaged
