// The GPU forms of the set-up's kernels.
#include "kernels/amg/aggregation_steps.hpp"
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
template int run_on_gpu(const ForEach<OrthonormaliseAggregates>&, const Gpu&);

}  // namespace cudamanaged
