// Integrates y' = -y by the classical Runge-Kutta method, and combines the stages in one kernel.
#include <array>
#include <petsccudamanaged.hpp>

namespace cm = petsc_cudamanaged;

constexpr int stages = 4;

/// out = y + the weighted sum of the slopes. Spans are plain data, so the whole struct goes to the kernel.
struct Combine {
  cm::Span<PetscScalar> out;
  cm::Span<const PetscScalar> y;
  cm::Spans<const PetscScalar, stages> slopes;
  PetscScalar weights[stages];

  __host__ __device__ void operator()(PetscInt i) const {
    PetscScalar sum = y[i];
    for (int s = 0; s < slopes.size(); ++s) sum += weights[s] * slopes[s][i];
    out[i] = sum;
  }
};

__global__ void combine_each(const Combine combine) {
  const PetscInt i = static_cast<PetscInt>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < combine.out.size()) combine(i);
}

void combine(Vec out, Vec y, const Vec* slopes, int count, const std::array<PetscScalar, stages>& w) {
  cudaStream_t stream = nullptr;
  const cm::WriteView out_view(out, stream);
  const cm::ReadView y_view(y, stream);
  const cm::ReadViews<stages> slope_views(slopes, count, stream);
  const Combine work{out_view.span(), y_view.span(), slope_views.spans(), {w[0], w[1], w[2], w[3]}};

  cudaPointerAttributes where{};
  if (cudaPointerGetAttributes(&where, work.out.data()) == cudaSuccess && where.type != cudaMemoryTypeUnregistered) {
    combine_each<<<work.out.size() / 256 + 1, 256, 0, stream>>>(work);
  } else {  // The plugin found no GPU.
    for (PetscInt i = 0; i < work.out.size(); ++i) work(i);
  }
}

void integrate() {
  constexpr int steps = 20;
  constexpr PetscScalar h = PetscScalar(1) / steps;
  constexpr std::array<std::array<PetscScalar, stages>, stages> tableau{
      {{h / 2}, {0, h / 2}, {0, 0, h}, {h / 6, h / 3, h / 3, h / 6}}};
  Vec y = nullptr;
  Vec stage = nullptr;
  Vec* slopes = nullptr;
  cm::check(VecCreateCUDAManaged(PETSC_COMM_WORLD, PETSC_DECIDE, 100000, &y));
  cm::check(VecDuplicate(y, &stage));
  cm::check(VecDuplicateVecs(y, stages, &slopes));
  cm::check(VecSet(y, 1));

  for (int step = 0; step < steps; ++step) {
    for (int s = 0; s < stages; ++s) {
      cm::check(VecAXPBY(slopes[s], -1, 0, s == 0 ? y : stage));
      combine(stage, y, slopes, s + 1, tableau[s]);
    }
    std::swap(y, stage);
  }

  PetscReal error = 0;
  cm::check(VecShift(y, -PetscExpReal(-1.0)));
  cm::check(VecNorm(y, NORM_INFINITY, &error));
  cm::check(PetscPrintf(PETSC_COMM_WORLD, "Error at t = 1: %.1e\n", static_cast<double>(error)));
  cm::check(VecDestroyVecs(stages, &slopes));
  cm::check(VecDestroy(&stage));
  cm::check(VecDestroy(&y));
  cm::check(error < 1e-6 ? PETSC_SUCCESS : PETSC_ERR_NOT_CONVERGED);
}

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  try {
    integrate();
  } catch (const cm::Error& error) {
    PetscCall(error.code());
  }
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    nsize: {{1 2}}
    output_file: output/runge_kutta.out

TEST*/
