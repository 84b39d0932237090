#include "kernels/core/for_each.cuh"
#include "kernels/spmv/pattern_planning.hpp"
#include "kernels/spmv/plan_indices.hpp"
#include "kernels/spmv/tile_planning.hpp"

namespace cudamanaged {

template int run_on_gpu(const ForEach<SurveyRows>&, const Gpu&);
template int run_on_gpu(const ForEach<CollectOffsets>&, const Gpu&);
template int run_on_gpu(const ForEach<ListOffsets>&, const Gpu&);
template int run_on_gpu(const ForEach<NumberRows>&, const Gpu&);
template int run_on_gpu(const ForEach<MarkFilledRows>&, const Gpu&);
template int run_on_gpu(const ForEach<ListFilledRows>&, const Gpu&);
template int run_on_gpu(const ForEach<CutTiles>&, const Gpu&);
template int run_on_gpu(const ForEach<CutEvenly>&, const Gpu&);
template int run_on_gpu(const ForEach<CountPieces>&, const Gpu&);
template int run_on_gpu(const ForEach<SetFirstColumns>&, const Gpu&);
template int run_on_gpu(const ForEach<ListPieces>&, const Gpu&);
template int run_on_gpu(const ForEach<IndicesOfPatterns>&, const Gpu&);
template int run_on_gpu(const ForEach<IndicesOfPieces>&, const Gpu&);
template int run_on_gpu(const ForEach<IndicesOfTiles<std::uint16_t>>&, const Gpu&);
template int run_on_gpu(const ForEach<IndicesOfTiles<std::int32_t>>&, const Gpu&);
template int run_on_gpu(const ForEach<MeasureTiles>&, const Gpu&);
template int run_on_gpu(const ForEach<FindWidestTile>&, const Gpu&);
template int run_on_gpu(const ForEach<ShortenColumns>&, const Gpu&);

}  // namespace cudamanaged
