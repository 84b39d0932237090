// A stand-in for libcudart that writes down the calls which no test GPU may make.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <set>
#include <string>
#include <vector>

struct FakeCuda {
  std::vector<std::string> calls;
  std::map<cudaDeviceAttr, int> attributes;
  int current_device = 0;
  std::set<int> contexts;  ///< The GPUs that have been selected.
  int driver_version = CUDART_VERSION;
  cudaError_t next_failure = cudaSuccess;  ///< Of the next call that is written down.
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaPointerAttributes pointer{};
};

inline FakeCuda fake_cuda;
