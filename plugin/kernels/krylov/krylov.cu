#include "kernels/core/for_each.cuh"
#include "kernels/core/step.cuh"
#include "kernels/krylov/krylov.hpp"

namespace cudamanaged {

template int run_on_gpu(const Pass<StartResidual>&, const Gpu&);
template int run_on_gpu(const ForEach<PutState>&, const Gpu&);
template int run_on_gpu(const ForEach<CopyStates>&, const Gpu&);

}  // namespace cudamanaged
