#pragma once

#include "kernels/core/scalar.hpp"
#include "runtime/runtime.hpp"

namespace conformance {

struct SlowShift {
  std::size_t size;
  cudamanaged::Scalar* out;
  const cudamanaged::Scalar* in;
  cudamanaged::Scalar shift;

  CUDAMANAGED_INLINE void apply(std::size_t i) const { out[i] = in ? in[i] + shift : shift; }
};

/// Returns a cudaError_t.
int start_on_gpu(const SlowShift& kernel, cudamanaged::Stream stream);
/// Keeps the stream busy until the first word of `flag`, in pinned memory, is not zero, or for some seconds.
int block_until_set(const void* flag, cudamanaged::Stream stream);

}  // namespace conformance
