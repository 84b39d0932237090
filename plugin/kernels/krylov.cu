#include "kernels/bcgs_steps.hpp"
#include "kernels/cg_steps.hpp"
#include "kernels/chebyshev_steps.hpp"
#include "kernels/gmres_steps.hpp"
#include "kernels/spmv.cuh"

namespace cudamanaged {

template int run_on_gpu(const Pass<StartResidual>&, const Gpu&);

template int run_on_gpu(const Pass<cg::Direction>&, const Gpu&);
template int run_on_gpu(const Pass<cg::Residual>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<cg::Curvature>>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(cg::Curvature);

template int run_on_gpu(const Pass<bcgs::Update>&, const Gpu&);
template int run_on_gpu(const Pass<bcgs::Finish>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<bcgs::Project>>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(bcgs::Project);

template int run_on_gpu(const Pass<gmres::Project<4>>&, const Gpu&);
template int run_on_gpu(const Pass<gmres::Project<8>>&, const Gpu&);
template int run_on_gpu(const Pass<gmres::Project<16>>&, const Gpu&);
template int run_on_gpu(const Pass<gmres::Project<32>>&, const Gpu&);
template int run_on_gpu(const Pass<gmres::Subtract>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<gmres::Expand>>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(gmres::Expand);

template int run_on_gpu(const Pass<chebyshev::Begin>&, const Gpu&);
template int run_on_gpu(const Pass<AfterProduct<chebyshev::Smooth>>&, const Gpu&);
CUDAMANAGED_INSTANTIATE_PRODUCTS(chebyshev::Smooth);

}  // namespace cudamanaged
