#include "kernels/amg/for_rows.hpp"

#include <cub/util_ptx.cuh>

#include "kernels/core/gpu_launch.cuh"

namespace cudamanaged {

template <class Body>
struct RowTeams {
  Body body;
  int team_bits;
};

template <class Body>
__global__ void __launch_bounds__(block_threads) for_rows(const RowTeams<Body> kernel) {
  await_previous_kernel();
  const Body& body = kernel.body;
  const int team = 1 << kernel.team_bits;
  const int member = static_cast<int>(threadIdx.x) & (team - 1);
  const std::size_t i = (std::size_t{blockIdx.x} * block_threads + threadIdx.x) >> kernel.team_bits;
  const auto row = i < body.size ? body.start(static_cast<std::int32_t>(i)) : typename Body::Row{};
  typename Body::Value value{};
#pragma unroll 4
  for (std::int32_t k = member; k < row.length; k += team) value = Body::combine(value, body.term(row, k));
  if constexpr (!std::is_empty_v<typename Body::Value>) {
    for (int distance = team / 2; distance > 0; distance /= 2)
      value = Body::combine(value, cub::ShuffleDown<warp_threads>(value, distance, warp_threads - 1, whole_warp));
  }
  if (i < body.size && member == 0) body.finish(row, value);
}

template <class Body>
__global__ void __launch_bounds__(block_threads) select_in_rows(const RowTeams<Body> kernel) {
  constexpr int together = 4;
  await_previous_kernel();
  const Body& body = kernel.body;
  const int team = 1 << kernel.team_bits;
  const int member = static_cast<int>(threadIdx.x) & (team - 1);
  const unsigned members = whole_warp >> (warp_threads - team) << (threadIdx.x % warp_threads - member);
  const unsigned earlier = (1U << threadIdx.x % warp_threads) - 1;
  const std::size_t i = (std::size_t{blockIdx.x} * block_threads + threadIdx.x) >> kernel.team_bits;
  const auto row = i < body.size ? body.start(static_cast<std::int32_t>(i)) : typename Body::Row{};
  std::int32_t count = 0;
  for (std::int32_t first = member; __any_sync(whole_warp, first < row.length); first += together * team) {
    bool is_selected[together];
#pragma unroll
    for (int j = 0; j < together; ++j)
      is_selected[j] = first + j * team < row.length && body.selects(row, first + j * team);
#pragma unroll
    for (int j = 0; j < together; ++j) {
      const unsigned selected = __ballot_sync(whole_warp, is_selected[j]) & members;
      if (is_selected[j]) body.put(row, first + j * team, count + __popc(selected & earlier));
      count += __popc(selected);
    }
  }
  if (i < body.size && member == 0) body.finish(row, count);
}

template <auto Entry, class Body>
int start_teams(const Body& body, const Gpu& gpu) {
  constexpr std::size_t entries_a_thread = 4;
  int team_bits = 0;
  while (1 << team_bits < warp_threads && entries_a_thread << team_bits < body.mean_length()) ++team_bits;
  return start_early<Entry>(RowTeams<Body>{body, team_bits}, gpu, blocks_for(body.size, block_threads >> team_bits));
}

template <class Body>
int run_on_gpu(const ForRows<Body>& kernel, const Gpu& gpu) {
  return start_teams<for_rows<Body>>(kernel.body, gpu);
}

template <class Body>
int run_on_gpu(const SelectInRows<Body>& kernel, const Gpu& gpu) {
  return start_teams<select_in_rows<Body>>(kernel.body, gpu);
}

}  // namespace cudamanaged
