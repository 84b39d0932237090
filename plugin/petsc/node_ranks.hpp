#pragma once

namespace cudamanaged {

/// This rank among those of its node.
struct NodeRanks {
  /// As the launcher tells it, since a GPU is opened with no collective call. With none that does, all ranks count as
  /// one node.
  static NodeRanks of_this_process();

  int gpu_among(int gpus) const { return rank % gpus; }
  /// The ranks that gpu_among() gives the same GPU.
  int sharers_among(int gpus) const { return (size - 1 - gpu_among(gpus)) / gpus + 1; }

  int rank;
  int size;
};

}  // namespace cudamanaged
