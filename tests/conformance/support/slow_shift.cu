#include "conformance/support/slow_shift.hpp"

namespace conformance {
namespace {

__global__ void shift_after_a_while(const SlowShift kernel) {
  constexpr long long delay_cycles = 400'000;  // About 0.2 ms: far longer than the host takes to get ahead.
  const long long start = clock64();
  while (clock64() - start < delay_cycles) {
  }
  for (std::size_t i = threadIdx.x; i < kernel.size; i += blockDim.x) kernel.apply(i);
}

__global__ void spin_until_set(const volatile unsigned* flag) {
  constexpr long long most_cycles = 10'000'000'000;
  const long long start = clock64();
  while (*flag == 0 && clock64() - start < most_cycles) {
  }
}

}  // namespace

int block_until_set(const void* flag, cudamanaged::Stream stream) {
  void* arguments[] = {static_cast<void*>(&flag)};
  return cudaLaunchKernel(spin_until_set, dim3(1), dim3(1), arguments, 0, stream);
}

int start_on_gpu(const SlowShift& kernel, cudamanaged::Stream stream) {
  void* arguments[] = {const_cast<SlowShift*>(&kernel)};
  return cudaLaunchKernel(shift_after_a_while, dim3(1), dim3(256), arguments, 0, stream);
}

}  // namespace conformance
