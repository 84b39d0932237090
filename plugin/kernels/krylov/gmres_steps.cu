#include "kernels/krylov/gmres_steps.hpp"
#include "kernels/spmv/columns_product.cuh"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

template int run_on_gpu(const Pass<gmres::Normalise>&, const Gpu&);
template int run_on_gpu(const Pass<gmres::Subtract>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<gmres::Expand>>&, const Gpu&);
template int run_on_gpu(const ColumnsProduct<gmres::Expand>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, gmres::Expand);

}  // namespace cudamanaged
