#include "runtime/cuda_glance.hpp"
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>

namespace cudamanaged {

VisibleGpus glance_at_gpus() {
  constexpr int most_gpus = 32;
  VisibleGpus seen{0, ""};
  for (int gpu = 0; gpu < most_gpus; ++gpu) {
    const std::string file = "/dev/nvidia" + std::to_string(gpu);
    if (access(file.c_str(), R_OK | W_OK) != 0) continue;  // A job scheduler may close some.
    ++seen.count;
    seen.view += file;
  }
  if (const char* const listed = std::getenv("CUDA_VISIBLE_DEVICES")) {
    const std::string_view list = listed;
    const auto named = static_cast<int>(std::count(list.begin(), list.end(), ',')) + 1;
    seen.count = seen.count > 0 && list.find("MIG") == std::string_view::npos ? std::min(seen.count, named) : named;
    seen.view += list;
  }
  seen.count = std::max(seen.count, 1);
  return seen;
}

bool is_gpu_memory(const void* address) {
  static decltype(&cuPointerGetAttribute) ask = nullptr;
  void* const driver = ask || !address ? nullptr : dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver) ask = reinterpret_cast<decltype(ask)>(dlsym(driver, "cuPointerGetAttribute"));
  unsigned type = 0;
  return ask && ask(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, reinterpret_cast<CUdeviceptr>(address)) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE;
}

}  // namespace cudamanaged
