#include "kernels/spmv/spmv.cuh"

#include "kernels/spmv/columns_product.cuh"

namespace cudamanaged {

template int run_on_gpu(const ColumnsProduct<AddToBase>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, AddToBase);

}  // namespace cudamanaged
