#pragma once

#include <utility>

#include "kernels/core/launch.hpp"
#include "memory/device.hpp"

namespace cudamanaged {

/// Replaces each count with the sum of those before it, by CUB.
struct PrefixSums {
  std::size_t size;
  std::int32_t* counts;
  std::byte* workspace;

  /// CUB can be asked only where there is a GPU; it needs a fraction of this, and checks.
  std::size_t workspace_bytes() const { return size / 8 + (std::size_t{1} << 14); }
  std::vector<Operand> operands() const { return {writing(counts, size), scratch(workspace, workspace_bytes())}; }
};

inline void run_serial(const PrefixSums& kernel) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < kernel.size; ++i) {
    const std::int32_t count = std::exchange(kernel.counts[i], sum);
    sum += count;
  }
}
int run_on_gpu(const PrefixSums& kernel, const Gpu& gpu);

inline void launch_prefix_sums(Device& device, std::int32_t* counts, std::size_t size) {
  const Arena::Scope room(device.arena);
  PrefixSums kernel{size, counts, nullptr};
  kernel.workspace = room.take<std::byte>(kernel.workspace_bytes());
  launch(device.queue, kernel);
}

}  // namespace cudamanaged
