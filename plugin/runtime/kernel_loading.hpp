// CUDA loads each kernel at its first launch, which adds half to a first multigrid set-up. A thread can do that sooner.
#pragma once

namespace cudamanaged {

/// For the initialiser of a global.
bool list_kernel(const void* entry);
/// Returns at once. A failure is left for the launch to meet.
void load_kernels_ahead(int device);

}  // namespace cudamanaged
