#include "conformance/support/narrow_values.hpp"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {

#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_SINGLE)  // Otherwise the plugin has these kernels.
CUDAMANAGED_INSTANTIATE_PRODUCTS(conformance::NarrowValue, AddToBase);
#endif

}  // namespace cudamanaged
