#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, AddToBase);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, GatedProduct);

}  // namespace cudamanaged
