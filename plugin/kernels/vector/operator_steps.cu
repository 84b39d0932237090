#include "kernels/core/for_each.cuh"
#include "kernels/core/step.cuh"
#include "kernels/vector/operator_steps.hpp"

namespace cudamanaged {

template int run_on_gpu(const Pass<Move>&, const Gpu&);
template int run_on_gpu(const Pass<Collect>&, const Gpu&);
template int run_on_gpu(const Pass<null_space::Measure<1>>&, const Gpu&);
template int run_on_gpu(const Pass<null_space::Measure<null_space::max_vectors>>&, const Gpu&);
template int run_on_gpu(const ForEach<Conclude<null_space::Weights, null_space::Weigh>>&, const Gpu&);
template int run_on_gpu(const Pass<null_space::Remove<1>>&, const Gpu&);
template int run_on_gpu(const Pass<null_space::Remove<null_space::max_vectors>>&, const Gpu&);

}  // namespace cudamanaged
