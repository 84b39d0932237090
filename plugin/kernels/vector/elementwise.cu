#include "kernels/core/for_each.cuh"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "kernels/vector/selections.hpp"

namespace cudamanaged {

template int run_on_gpu(const ForEach<Map<formula::Constant>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Identity>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Scale>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Shift>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Reciprocal>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Abs>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::SqrtAbs>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Exp>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Log>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Conjugate>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Axpy>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Axpby>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Axpbypcz>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Multiply>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Divide>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Max>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::Min>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::MaxAbs>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::OneForZero>>&, const Gpu&);
template int run_on_gpu(const ForEach<Map<formula::FollowSign>>&, const Gpu&);
template int run_on_gpu(const ForEach<GatherFromParts>&, const Gpu&);
template int run_on_gpu(const ForEach<Noise>&, const Gpu&);
template int run_on_gpu(const ForEach<ChangeSelected>&, const Gpu&);
template int run_on_gpu(const ForEach<Swap>&, const Gpu&);
template int run_on_gpu(const ForEach<LinearCombination>&, const Gpu&);
template int run_on_gpu(const ForEach<Gather>&, const Gpu&);
template int run_on_gpu(const ForEach<Scatter>&, const Gpu&);
template int run_on_gpu(const ForEach<Assemble>&, const Gpu&);

}  // namespace cudamanaged
