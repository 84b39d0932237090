// What can be learnt without starting CUDA, which takes tenths of a second when many ranks do it at once.
#pragma once

#include <string>

namespace cudamanaged {

struct VisibleGpus {
  int count;         ///< At least 1, since WSL2 shows none.
  std::string view;  ///< Equal on ranks of one node that see the same GPUs.
};

/// From CUDA_VISIBLE_DEVICES and the driver's device files.
VisibleGpus glance_at_gpus();

/// Whether the address is in device or managed memory. False if the program has not started CUDA.
bool is_gpu_memory(const void* address);

}  // namespace cudamanaged
