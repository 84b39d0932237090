// Times our types beside `aij` and `standard`, in one process on one rank. Needs no GPU. See docs/performance.md.
#include <petscdmda.h>
#include <petscksp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <limits>

#include "exec/context.hpp"
#include "petsc/handles.hpp"
#include "petsc/memory_choice.hpp"
#include "petsccudamanaged.h"

namespace {

using namespace cudamanaged;
using OwnedDM = Owned<DM, DMDestroy>;

/// The seven-point Laplacian on a cube.
struct Problem {
  Problem(PetscInt side, bool ours) : n(side) {
    call(DMDACreate3d(PETSC_COMM_SELF, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n, n, n,
                      1, 1, 1, 1, 1, nullptr, nullptr, nullptr, dm.out()));
    call(DMSetVecType(dm, ours ? VECCUDAMANAGED : VECSTANDARD));
    call(DMSetMatType(dm, ours ? MATAIJCUDAMANAGED : MATAIJ));
    call(DMSetUp(dm));
    call(DMCreateMatrix(dm, mat.out()));
    call(DMCreateGlobalVector(dm, x.out()));
    call(VecDuplicate(x, b.out()));
    call(VecSet(b, 1));
    fill(7);
  }

  /// With calls of at most so many entries.
  void fill(PetscInt batch) const {
    call(MatZeroEntries(mat));
    for (PetscInt row = 0; row < n * n * n; ++row) {
      std::array<PetscInt, 7> columns{row};
      const std::array<PetscScalar, 7> values{6, -1, -1, -1, -1, -1, -1};
      PetscInt count = 1;
      for (const PetscInt step : {PetscInt{1}, n, n * n}) {
        if (row / step % n > 0) columns[count++] = row - step;
        if (row / step % n < n - 1) columns[count++] = row + step;
      }
      for (PetscInt k = 0; k < count; k += batch)
        call(MatSetValues(mat, 1, &row, std::min(batch, count - k), &columns[k], &values[k], ADD_VALUES));
    }
    call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
    call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  }

  OwnedKSP solver(KSPType method, PCType preconditioner) const {
    OwnedKSP ksp;
    PC pc = nullptr;
    call(KSPCreate(PETSC_COMM_SELF, ksp.out()));
    call(KSPSetOperators(ksp, mat, mat));
    call(KSPSetType(ksp, method));
    call(KSPGetPC(ksp, &pc));
    call(PCSetType(pc, preconditioner));
    return ksp;
  }

  PetscInt n;
  OwnedDM dm;
  OwnedMat mat;
  OwnedVec x, b;
};

using Work = std::function<void()>;

/// The two sides take turns, each after a product that is not timed, and the best time of each counts.
void compare(const std::string& name, PetscInt side, double target,
             const std::function<Work(const Problem&, bool ours)>& prepare) {
  constexpr int samples = 7;
  const std::array problems{Problem(side, false), Problem(side, true)};
  const std::array work{prepare(problems[0], false), prepare(problems[1], true)};
  std::array<double, 2> best{std::numeric_limits<double>::max(), std::numeric_limits<double>::max()};
  for (int sample = 0; sample < 2 * samples; ++sample) {
    const int k = sample % 2;
    call(MatMult(problems[k].mat, problems[k].b, problems[k].x));
    call(PetscCUDAManagedSynchronize());
    const auto start = std::chrono::steady_clock::now();
    work[k]();
    call(PetscCUDAManagedSynchronize());
    best[k] =
        std::min(best[k], std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%-44s %10.3f %10.3f %6.2f %6s\n", concat(name, ", ", side, "^3").c_str(), best[0], best[1],
              best[1] / best[0], target > 0 ? concat(target).c_str() : "-");
  std::fflush(stdout);
}

/// f = x * x, entry by entry, on the host.
PetscErrorCode squares(void*, Vec x, Vec f, void*) {
  return guard(__func__, [&] {
    const PetscScalar* in = nullptr;
    PetscScalar* out = nullptr;
    PetscInt size = 0;
    call(VecGetLocalSize(x, &size));
    call(VecGetArrayRead(x, &in));
    call(VecGetArray(f, &out));
    std::transform(in, in + size, out, [](PetscScalar value) { return value * value; });
    call(VecRestoreArray(f, &out));
    call(VecRestoreArrayRead(x, &in));
  });
}

/// MatFDColoringSetFunction() takes a function of another type in each version.
template <class Function>
void set_squares(PetscErrorCode (*set)(MatFDColoring, Function, void*), MatFDColoring differences) {
  call(set(differences, reinterpret_cast<Function>(reinterpret_cast<void (*)()>(squares)), nullptr));
}

Work colouring(const Problem& problem, bool) {
  Owned<ISColoring, ISColoringDestroy> colours;
  const auto differences = std::make_shared<Owned<MatFDColoring, MatFDColoringDestroy>>();
  call(DMCreateColoring(problem.dm, IS_COLORING_GLOBAL, colours.out()));
  call(MatFDColoringCreate(problem.mat, colours, differences->out()));
  set_squares(MatFDColoringSetFunction, *differences);
  call(MatFDColoringSetUp(problem.mat, colours, *differences));
  return [&problem, differences] { call(MatFDColoringApply(problem.mat, *differences, problem.x, nullptr)); };
}

void time_host_work() {
  constexpr PetscInt side = 48;
  compare("MatSetValues by rows", side, 1.1, [](const Problem& problem, bool) { return [&] { problem.fill(7); }; });
  compare("MatSetValues by entries", side, 1.1, [](const Problem& problem, bool) { return [&] { problem.fill(1); }; });
  compare("Finite differences by colours", side, 1.1, colouring);
  const Problem plain(side, false);
  compare("MatCopy from aij", side, 1.1, [&](const Problem& problem, bool) {
    return [&] { call(MatCopy(plain.mat, problem.mat, SAME_NONZERO_PATTERN)); };
  });
  compare("GAMG's set-up and solve", side, 1.5, [](const Problem& problem, bool) {
    return [&] { call(KSPSolve(problem.solver(KSPCG, PCGAMG), problem.b, problem.x)); };
  });
}

/// The size from which the ratio stays under 1 is the one for -cudamanaged_min_rows.
void time_small_solves() {
  for (const bool is_default : {true, false}) {
    for (const PetscInt side : {10, 14, 18, 22, 27, 32, 40}) {
      compare(is_default ? "GMRES with ILU" : "CG with Jacobi", side, 0, [&](const Problem& problem, bool ours) {
        const auto ksp = std::make_shared<OwnedKSP>(is_default ? problem.solver(ours ? KSPFUSEDGMRES : KSPGMRES, PCILU)
                                                               : problem.solver(ours ? KSPFUSEDCG : KSPCG, PCJACOBI));
        return [&problem, ksp] {
          problem.fill(7);
          call(KSPSolve(*ksp, problem.b, problem.x));
        };
      });
    }
  }
}

void run() {
  call(PetscCUDAManagedInitializePackage());
  const Device& device = *context().device;
  std::printf("%s, %s memory. Times are milliseconds, and the ratio is ours over the host's.\n",
              device.platform.name.c_str(), memory_name(device.settings));
  std::printf("%-44s %10s %10s %6s %6s\n", "", "host", "ours", "ratio", "target");
  time_host_work();
  if (device.platform.is_gpu) time_small_solves();
}

}  // namespace

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  PetscCall(guard("bench-against-host", run));
  PetscCall(PetscFinalize());
  return 0;
}
