#include "kernels/core/reduce.cuh"
#include "kernels/vector/reductions.hpp"
#include "kernels/vector/selections.hpp"
#include "kernels/vector/weighted_errors.hpp"

namespace cudamanaged {

template int run_on_gpu(const Reduce<reduction::Sum>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::SumOfSquares>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::BothNorms>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::MaxNorm>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::MaxRatio>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::DotAndNorm>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Extreme<true>>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Extreme<false>>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::StridedSum>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::StridedLargest>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Zeros>&, const Gpu&);
template int run_on_gpu(const Reduce<SumWeightedErrors>&, const Gpu&);
template int run_on_gpu(const Reduce<LargestWeightedErrors>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Dots<1>>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Dots<4>>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Dots<8>>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Dots<16>>&, const Gpu&);
template int run_on_gpu(const Reduce<reduction::Dots<32>>&, const Gpu&);

}  // namespace cudamanaged
