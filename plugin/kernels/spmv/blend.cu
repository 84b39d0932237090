#include "kernels/core/for_each.cuh"
#include "kernels/spmv/blend.hpp"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, Blend);
CUDAMANAGED_INSTANTIATE_PRODUCTS(Scalar, PlainBlend);
template int run_on_gpu(const ForEach<StoreWeights>&, const Gpu&);
template int run_on_gpu(const Pass<Combine>&, const Gpu&);

}  // namespace cudamanaged
