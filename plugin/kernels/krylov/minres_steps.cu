#include "kernels/krylov/minres_steps.hpp"
#include "kernels/spmv/columns_product.cuh"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

template int run_on_gpu(const Pass<minres::Advance>&, const Gpu&);
template int run_on_gpu(const Pass<minres::Orthogonalise>&, const Gpu&);
template int run_on_gpu(const Pass<minres::Measure>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<minres::Lanczos>>&, const Gpu&);
template int run_on_gpu(const ColumnsProduct<minres::Lanczos>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, minres::Lanczos);

}  // namespace cudamanaged
