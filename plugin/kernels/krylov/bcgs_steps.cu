#include "kernels/krylov/bcgs_steps.hpp"
#include "kernels/spmv/columns_product.cuh"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

template int run_on_gpu(const Pass<bcgs::Update>&, const Gpu&);
template int run_on_gpu(const Pass<bcgs::Finish>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<bcgs::Project>>&, const Gpu&);
template int run_on_gpu(const ColumnsProduct<bcgs::Project>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, bcgs::Project);

}  // namespace cudamanaged
