#include "kernels/core/for_each.cuh"
#include "kernels/core/step.cuh"
#include "kernels/krylov/inner_steps.hpp"

namespace cudamanaged {

template int run_on_gpu(const ForEach<Restart<cg::CgState>>&, const Gpu&);
template int run_on_gpu(const ForEach<Restart<gmres::GmresState>>&, const Gpu&);
template int run_on_gpu(const Pass<inner::EndCg>&, const Gpu&);
template int run_on_gpu(const Pass<inner::BeginGmres>&, const Gpu&);
template int run_on_gpu(const ForEach<inner::SolveLeastSquares>&, const Gpu&);
template int run_on_gpu(const Pass<inner::EndGmres>&, const Gpu&);

}  // namespace cudamanaged
