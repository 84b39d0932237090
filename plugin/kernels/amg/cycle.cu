// The GPU forms of the cycle's kernels.
#include "kernels/amg/cycle_steps.hpp"
#include "kernels/amg/for_rows.cuh"
#include "kernels/spmv/blend.hpp"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

#if defined(PETSC_USE_REAL_DOUBLE)
CUDAMANAGED_INSTANTIATE_PRODUCTS(float, PlainBlend);
#endif
template int run_on_gpu(const ForRows<SolveCoarsest>&, const Gpu&);

}  // namespace cudamanaged
