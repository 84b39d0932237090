#pragma once

namespace cudamanaged {

/// This rank among those of its node.
struct NodeRanks {
  /// As the launcher tells it, since a GPU is opened with no collective call. With none that does, all ranks count as
  /// one node.
  static NodeRanks of_this_process();

  /// GPUs go to runs of ranks, whose rows are then next to each other.
  int gpu_among(int gpus) const { return size <= gpus ? rank : rank * gpus / size; }
  /// The first of the ranks that gpu_among() gives this GPU.
  int first_on(int gpu, int gpus) const { return size <= gpus ? gpu : (gpu * size + gpus - 1) / gpus; }
  int sharers_among(int gpus) const { return first_on(gpu_among(gpus) + 1, gpus) - first_on(gpu_among(gpus), gpus); }
  /// Whether this process may run on more cores than the node has ranks.
  bool leave_a_core() const;

  int rank;
  int size;
};

}  // namespace cudamanaged
