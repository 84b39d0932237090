// The GPU forms of this folder's ForEach bodies.
#include "kernels/core/for_each.cuh"
#include "kernels/sparse/blocks.hpp"
#include "kernels/sparse/matrix_edits.hpp"
#include "kernels/sparse/matrix_product.hpp"
#include "kernels/sparse/rearranging.hpp"

namespace cudamanaged {

template int run_on_gpu(const ForEach<AddAt>&, const Gpu&);
template int run_on_gpu(const ForEach<SetDiagonal>&, const Gpu&);
template int run_on_gpu(const ForEach<ScaleRows>&, const Gpu&);
template int run_on_gpu(const ForEach<ScaleColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<ZeroRows>&, const Gpu&);
template int run_on_gpu(const ForEach<ZeroColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<FoldRows>&, const Gpu&);
template int run_on_gpu(const ForEach<CountProductTerms>&, const Gpu&);
template int run_on_gpu(const ForEach<ListProductTerms>&, const Gpu&);
template int run_on_gpu(const ForEach<PlaceColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyCoordinates>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyTransposed>&, const Gpu&);
template int run_on_gpu(const ForEach<FindRowStarts>&, const Gpu&);
template int run_on_gpu(const ForEach<TakeColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<CopyIndices>&, const Gpu&);
template int run_on_gpu(const ForEach<GatherBlocks>&, const Gpu&);
template int run_on_gpu(const ForEach<AssembleBlocks>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyInBlocks>&, const Gpu&);
template int run_on_gpu(const ForEach<ExpandRows>&, const Gpu&);
template int run_on_gpu(const ForEach<ExpandOrder>&, const Gpu&);
template int run_on_gpu(const ForEach<ShiftIndices>&, const Gpu&);
template int run_on_gpu(const ForEach<ListRows>&, const Gpu&);
template int run_on_gpu(const ForEach<FindEntries>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyRows>&, const Gpu&);

}  // namespace cudamanaged
