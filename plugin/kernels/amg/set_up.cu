// The GPU forms of the set-up's kernels.
#include "kernels/amg/aggregation_steps.hpp"
#include "kernels/amg/block_steps.hpp"
#include "kernels/amg/cycle_steps.hpp"
#include "kernels/amg/for_rows.cuh"
#include "kernels/core/for_each.cuh"

namespace cudamanaged {
namespace {

constexpr int inverting_threads = 1024;

__global__ void __launch_bounds__(inverting_threads) invert_coarsest(const InvertCoarsest kernel) {
  __shared__ InvertCoarsest::Lines lines;
  kernel.run(static_cast<int>(threadIdx.x), inverting_threads, lines);
}

}  // namespace

int run_on_gpu(const InvertCoarsest& kernel, const Gpu& gpu) {
  return start_grid(invert_coarsest, kernel, gpu, 1, 0, inverting_threads);
}

template int run_on_gpu(const ForRows<WeighRows>&, const Gpu&);
template int run_on_gpu(const ForRows<MarkStrong>&, const Gpu&);
template int run_on_gpu(const ForRows<ListNodes>&, const Gpu&);
template int run_on_gpu(const ForEach<ExpandStarts>&, const Gpu&);
template int run_on_gpu(const ForRows<ExpandColumns>&, const Gpu&);
template int run_on_gpu(const ForRows<ScaleBlocks>&, const Gpu&);
template int run_on_gpu(const ForRows<SmoothOnes>&, const Gpu&);
template int run_on_gpu(const SelectInRows<ListLinks>&, const Gpu&);
template int run_on_gpu(const ForRows<WeighFiltered>&, const Gpu&);
template int run_on_gpu(const ForRows<FormSmoother>&, const Gpu&);
template int run_on_gpu(const ForRows<ScaleEntries>&, const Gpu&);
template int run_on_gpu(const ForRows<SpreadKeys>&, const Gpu&);
template int run_on_gpu(const ForRows<JoinAggregates>&, const Gpu&);
template int run_on_gpu(const ForEach<TransposeValues>&, const Gpu&);
template int run_on_gpu(const ForEach<GatherMasses>&, const Gpu&);
template int run_on_gpu(const ForEach<InterleaveMode>&, const Gpu&);
template int run_on_gpu(const ForEach<DealKeys>&, const Gpu&);
template int run_on_gpu(const ForEach<CountRoots>&, const Gpu&);
template int run_on_gpu(const ForEach<ListTentative>&, const Gpu&);

struct AddUpInWarp {
  CUDAMANAGED_INLINE Scalar operator()(Scalar sum) const {
#if defined(__CUDA_ARCH__)
    for (int distance = warp_threads / 2; distance > 0; distance /= 2)
      sum += __shfl_xor_sync(whole_warp, sum, distance);
#endif
    return sum;
  }
};

static __global__ void __launch_bounds__(block_threads) orthonormalise(const OrthonormaliseAggregates kernel) {
  const std::size_t aggregate = (std::size_t{blockIdx.x} * block_threads + threadIdx.x) / warp_threads;
  if (aggregate >= kernel.size) return;
  kernel.run(aggregate, static_cast<int>(threadIdx.x % warp_threads), warp_threads, AddUpInWarp());
}

int run_on_gpu(const OrthonormaliseAggregates& kernel, const Gpu& gpu) {
  return start_grid(orthonormalise, kernel, gpu, blocks_for(kernel.size, block_threads / warp_threads));
}

}  // namespace cudamanaged
