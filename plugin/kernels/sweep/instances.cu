// The GPU forms of this folder's bodies and steps.
#include "kernels/core/for_each.cuh"
#include "kernels/core/reduce.cuh"
#include "kernels/core/step.cuh"
#include "kernels/sweep/backward_error.hpp"
#include "kernels/sweep/elimination.hpp"
#include "kernels/sweep/fill_steps.hpp"
#include "kernels/sweep/layout_steps.hpp"
#include "kernels/sweep/node_steps.hpp"
#include "kernels/sweep/ordering_steps.hpp"
#include "kernels/sweep/relaxation_steps.hpp"

namespace cudamanaged {

template int run_on_gpu(const ForEach<SetWords>&, const Gpu&);
template int run_on_gpu(const ForEach<SampleReach>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyByDepth>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyByTile>&, const Gpu&);
template int run_on_gpu(const ForEach<Invert>&, const Gpu&);
template int run_on_gpu(const ForEach<Compose>&, const Gpu&);
template int run_on_gpu(const ForEach<KeyPermuted>&, const Gpu&);
template int run_on_gpu(const ForEach<FindDiagonal>&, const Gpu&);
template int run_on_gpu(const ForEach<ListSources>&, const Gpu&);
template int run_on_gpu(const ForEach<LinkToSources>&, const Gpu&);
template int run_on_gpu(const ForEach<InheritEntries>&, const Gpu&);
template int run_on_gpu(const ForEach<MeasureRows>&, const Gpu&);
template int run_on_gpu(const ForEach<ChooseWidths>&, const Gpu&);
template int run_on_gpu(const ForEach<FindSources>&, const Gpu&);
template int run_on_gpu(const ForEach<FillValues>&, const Gpu&);
template int run_on_gpu(const ForEach<LoadEntries>&, const Gpu&);
template int run_on_gpu(const ForEach<ShiftPivots>&, const Gpu&);
template int run_on_gpu(const ForEach<MultiplyBlocks>&, const Gpu&);
template int run_on_gpu(const ForEach<LoadMirrored>&, const Gpu&);
template int run_on_gpu(const ForEach<ProbingRightSide>&, const Gpu&);
template int run_on_gpu(const Reduce<BackwardError>&, const Gpu&);
template int run_on_gpu(const Reduce<SmallEntries>&, const Gpu&);
template int run_on_gpu(const Reduce<WeakDiagonals>&, const Gpu&);
template int run_on_gpu(const Reduce<SmallPivots>&, const Gpu&);
template int run_on_gpu(const Reduce<DominantShift>&, const Gpu&);
template int run_on_gpu(const Reduce<ZeroDiagonals>&, const Gpu&);
template int run_on_gpu(const ForEach<RegroupFactors>&, const Gpu&);
template int run_on_gpu(const Reduce<RowsOutOfBlocks>&, const Gpu&);
template int run_on_gpu(const Reduce<InvertNodes>&, const Gpu&);
template int run_on_gpu(const Pass<ScaleByNodes>&, const Gpu&);

}  // namespace cudamanaged
