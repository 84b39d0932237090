// The GPU forms of this folder's bodies and steps.
#include "kernels/core/for_each.cuh"
#include "kernels/core/reduce.cuh"
#include "kernels/core/step.cuh"
#include "kernels/dense/diagonal_blocks.hpp"
#include "kernels/dense/panel.hpp"

namespace cudamanaged {

template int run_on_gpu(const ForEach<CombinePanels>&, const Gpu&);
template int run_on_gpu(const ForEach<TakeDiagonalBlocks>&, const Gpu&);
template int run_on_gpu(const Reduce<PanelNorms>&, const Gpu&);
template int run_on_gpu(const Reduce<LargestRowSum>&, const Gpu&);
template int run_on_gpu(const Reduce<InvertDiagonalBlocks>&, const Gpu&);
template int run_on_gpu(const Pass<MultiplyDiagonalBlocks>&, const Gpu&);

}  // namespace cudamanaged
