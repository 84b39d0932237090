#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "exec/context.hpp"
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

template <class Work>
double microseconds_once(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  call_cuda(cudaDeviceSynchronize());
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// Wall-clock microseconds a call: the median of some warm batches, each ended by a wait for the device.
template <class Work>
double microseconds(int batch, const Work& work, int samples = 7) {
  std::vector<double> times;
  for (int sample = -1; sample < samples; ++sample) {
    const double time = microseconds_once([&] {
      for (int k = 0; k < batch; ++k) work();
    });
    if (sample >= 0) times.push_back(time / batch);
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

/// The simulation's own memory, from cudaMalloc().
struct Field {
  explicit Field(std::size_t size) {
    call_cuda(cudaMalloc(reinterpret_cast<void**>(&data), size * sizeof(PetscScalar)));
  }
  ~Field() { cudaFree(data); }
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;
  PetscScalar* data = nullptr;
};

/// Sets the cavity example up, and gives `work` its outer iteration. Returns the last mass imbalance.
double with_cavity(const Types& types, int n, const std::string& options,
                   const std::function<void(const std::function<void()>&)>& work);

void print_heading(const char* title);
/// A target of zero means that there is none.
void print_ratio(const std::string& name, double stock_time, double our_time, double target,
                 const std::string& remark = "");

void time_defaults();
void time_products();
void time_blocks();
void time_columns();
void time_sweeps();
void time_fused_multigrid();
void time_multigrid_problems();
void time_trees();
void time_assembly();
void time_multigrid();
void time_cavity();
void time_scaling();
void time_solvers();
void time_vectors();
void time_lending();
void time_compression();
void trace_iterations();

}  // namespace bench
