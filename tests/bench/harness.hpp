#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "petsc/context.hpp"
#include "petsc/handles.hpp"
#include "petsccudamanaged.h"

namespace bench {

using namespace cudamanaged;

struct Types {
  const char* vec;
  const char* mat;
};
inline constexpr Types stock{"cuda", "aijcusparse"};
inline constexpr Types ours{VECCUDAMANAGED, MATAIJCUDAMANAGED};

inline void call_cuda(cudaError_t status) { require(status == cudaSuccess, Failure::gpu, cudaGetErrorString(status)); }

/// Wall-clock microseconds a call: the median of seven warm batches, each ended by a wait for the device.
template <class Work>
double microseconds(int batch, const Work& work) {
  std::vector<double> times;
  for (int sample = -1; sample < 7; ++sample) {
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < batch; ++k) work();
    call_cuda(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
    if (sample >= 0) times.push_back(elapsed.count() / batch);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Bytes read and written a microsecond by a 1 GiB device-to-device copy.
double copy_rate();

/// Seeded values in [1, 2), the same for every type.
OwnedVec random_vec(const char* type, PetscInt size, unsigned seed);
/// An error unless the two agree to this fraction of their norm.
void require_agreement(const char* what, Vec a, Vec b, double tolerance);

void time_products();
void time_solvers();
void time_vectors();
void time_lending();
void trace_iterations();

}  // namespace bench
