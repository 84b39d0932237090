#pragma once

#include "runtime/runtime.hpp"

namespace cudamanaged {

struct GpuCensus {
  int count = 0;
  std::string why_none;  ///< The cause and the remedy, when the count is zero.
};

/// Creates no CUDA context.
GpuCensus count_gpus();

/// Opens the GPU's context, from any thread. A failure is left for make_cuda_runtime() to meet.
void warm_up_gpu(int device);

/// Each call selects `device` and then restores the caller's.
std::unique_ptr<Runtime> make_cuda_runtime(int device);

}  // namespace cudamanaged
