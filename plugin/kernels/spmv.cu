#include "kernels/spmv.cuh"

namespace cudamanaged {

CUDAMANAGED_INSTANTIATE_PRODUCTS(AddToBase);

}  // namespace cudamanaged
