// The GPU forms of the cycle's kernels.
#include "kernels/amg/cycle_steps.hpp"
#include "kernels/amg/for_rows.cuh"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

CUDAMANAGED_INSTANTIATE_PRODUCTS(float, Blend);
#if defined(PETSC_USE_REAL_DOUBLE)
CUDAMANAGED_INSTANTIATE_PRODUCTS(double, Blend);
#endif
template int run_on_gpu(const Pass<Rescale>&, const Gpu&);
template int run_on_gpu(const ForRows<SolveCoarsest>&, const Gpu&);

}  // namespace cudamanaged
