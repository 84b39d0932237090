#include "conformance/slow_shift.hpp"

namespace conformance {
namespace {

__global__ void shift_after_a_while(const SlowShift kernel) {
  constexpr long long delay_cycles = 400'000;  // About 0.2 ms: far longer than the host takes to get ahead.
  const long long start = clock64();
  while (clock64() - start < delay_cycles) {
  }
  for (std::size_t i = threadIdx.x; i < kernel.size; i += blockDim.x) kernel.apply(i);
}

}  // namespace

int start_on_gpu(const SlowShift& kernel, cudamanaged::Stream stream) {
  void* arguments[] = {const_cast<SlowShift*>(&kernel)};
  return cudaLaunchKernel(shift_after_a_while, dim3(1), dim3(256), arguments, 0, stream);
}

}  // namespace conformance
