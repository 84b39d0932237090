#include "kernels/core/for_each.cuh"
#include "kernels/core/signal.hpp"

namespace cudamanaged {

template int run_on_gpu(const ForEach<SendWords>&, const Gpu&);

}  // namespace cudamanaged
