#include "kernels/krylov/chebyshev_steps.hpp"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

template int run_on_gpu(const Pass<chebyshev::Begin>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<chebyshev::Smooth>>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, chebyshev::Smooth);
template int run_on_gpu(const Pass<chebyshev::Combine>&, const Gpu&);

}  // namespace cudamanaged
