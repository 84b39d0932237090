#include "kernels/krylov/cg_steps.hpp"
#include "kernels/spmv/columns_product.cuh"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

template int run_on_gpu(const Pass<cg::Descend>&, const Gpu&);
template int run_on_gpu(const Pass<cg::Direction>&, const Gpu&);
template int run_on_gpu(const Pass<cg::Residual>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<cg::Curvature>>&, const Gpu&);
template int run_on_gpu(const ColumnsProduct<cg::Curvature>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, cg::Curvature);

}  // namespace cudamanaged
