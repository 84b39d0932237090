#include "kernels/core/gpu_launch.cuh"
#include "kernels/sparse/matrix_product.hpp"

namespace cudamanaged {
namespace {

struct ByTeams : MultiplyMatrices {
  int team;
};

struct MeetInWarp {
  unsigned members;
  CUDAMANAGED_INLINE void operator()() const {
#if defined(__CUDA_ARCH__)
    __syncwarp(members);
#endif
  }
};

__global__ void __launch_bounds__(block_threads) multiply_matrices(const ByTeams kernel) {
  const std::size_t row = (std::size_t{blockIdx.x} * block_threads + threadIdx.x) / kernel.team;
  if (row >= static_cast<std::size_t>(kernel.c.rows)) return;
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const int member = lane % kernel.team;
  const unsigned members = whole_warp >> (warp_threads - kernel.team) << (lane - member);
  kernel.multiply_row(static_cast<std::int32_t>(row), member, kernel.team, MeetInWarp{members});
}

}  // namespace

int run_on_gpu(const MultiplyMatrices& kernel, const Gpu& gpu) {
  const int team = team_for(kernel.b.pattern);
  return start_grid(multiply_matrices, ByTeams{kernel, team}, gpu, blocks_for(kernel.c.rows, block_threads / team));
}

}  // namespace cudamanaged
