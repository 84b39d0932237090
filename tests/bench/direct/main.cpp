// Times direct solves on any number of ranks: by MUMPS, or with -cudamanaged by cuDSS in its place. On one rank, -bare
// adds cuDSS's own calls with nothing around them. See docs/performance.md.
#include <algorithm>
#include <cstdio>
#include <functional>

#include "gather/joined.hpp"
#include "petsccudamanaged.h"
#include "solver/direct/cudss_solver.hpp"

namespace {

using namespace cudamanaged;

/// A Laplacian on a grid with so many points a side. A saddle point has a velocity for each direction, and a pressure.
struct Problem {
  const char* name;
  int dimensions, side;
  bool has_pressure;

  OwnedMat make() const {
    const auto points = static_cast<PetscInt>(std::pow(side, dimensions));
    const int fields = has_pressure ? dimensions + 1 : 1;
    OwnedMat mat;
    PetscInt first = 0;
    PetscInt end = 0;
    call(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, points * fields, points * fields, 10, nullptr, 10,
                      nullptr, mat.out()));
    call(MatGetOwnershipRange(mat, &first, &end));
    for (PetscInt row = first; row < end; ++row) {
      const PetscInt point = row / fields;
      const PetscInt field = row % fields;
      const bool is_pressure = has_pressure && field == dimensions;
      const auto set = [&](PetscInt at, PetscInt to_field, double value) {
        call(MatSetValue(mat, row, at * fields + to_field, value, INSERT_VALUES));
      };
      set(point, field, is_pressure ? 0 : 2 * dimensions);
      for (PetscInt axis = 0, stride = 1; axis < dimensions; ++axis, stride *= side) {
        const bool has_before = point / stride % side > 0;
        const bool has_after = point / stride % side < side - 1;
        if (!is_pressure && has_before) set(point - stride, field, -1);
        if (!is_pressure && has_after) set(point + stride, field, -1);
        if (is_pressure || (has_pressure && field == axis)) set(point, is_pressure ? axis : dimensions, 1);
        if (is_pressure && has_before) set(point - stride, axis, -1);
        if (has_pressure && field == axis && has_after) set(point + stride, dimensions, -1);
      }
    }
    call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
    call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
    return mat;
  }
};

double seconds(const std::function<void()>& work) {
  call_mpi(MPI_Barrier(PETSC_COMM_WORLD));
  const double start = MPI_Wtime();
  work();
  if (existing_context()) call(PetscCUDAManagedSynchronize());
  return MPI_Wtime() - start;
}

void print(const char* name, const char* how, const std::function<void()>& first, const std::function<void()>& refactor,
           const std::function<void()>& solve) {
  const double first_time = seconds(first);
  const double step_time = seconds(refactor);
  std::array<double, 5> solves{};
  std::generate(solves.begin(), solves.end(), [&] { return seconds(solve); });
  std::sort(solves.begin(), solves.end());
  call(PetscPrintf(PETSC_COMM_WORLD, "%-14s %-6s %8.3f %8.4f %8.4f", name, how, first_time, step_time, solves[2]));
}

void time_bare(const char* name, Mat mat, bool matches) {
  const DevicePtr& device = context().device;
  Group alone;
  JoinedMatrix matrix;
  matrix.fill(alone, {mat}, true);
  const Supply::Entries entries = matrix.entries();
  const Array<Scalar> b(device, std::vector<Scalar>(entries.pattern.view().rows, 1), "benchmark");
  const Array<Scalar> x(device, MemoryKind::device, b.size());
  std::optional<CudssSolver> solver;
  const auto solve = [&] { solver.value().solve(false); };
  const auto refactor = [&] {
    solver.value().factor();
    solve();
  };
  const auto first = [&] {
    solver
        .emplace(device, CudssSolver::Arrays{entries.pattern.view(), entries.values, b.data(), x.data()},
                 cudss::Type::general, matches)
        .analyse();
    refactor();
  };
  print(name, "bare", first, refactor, solve);
  std::puts("");
}

void time_through_petsc(const char* name, Mat mat) {
  OwnedVec x;
  OwnedVec b;
  OwnedKSP ksp;
  call(MatCreateVecs(mat, x.out(), b.out()));
  call(VecSet(b, 1));
  call(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
  call(KSPSetOperators(ksp, mat, mat));
  call(KSPSetFromOptions(ksp));
  const auto solve = [&] { call(KSPSolve(ksp, b, x)); };
  const auto refactor = [&] {
    call(MatScale(mat, 2));
    solve();
  };
  print(name, "KSP", solve, refactor, solve);
  PetscReal size = 0;
  PetscReal solution = 0;
  PetscReal residual = 0;
  call(MatNorm(mat, NORM_INFINITY, &size));
  call(VecNorm(x, NORM_INFINITY, &solution));
  call(MatMult(mat, x, b));
  call(VecShift(b, -1));
  call(VecNorm(b, NORM_INFINITY, &residual));
  call(PetscPrintf(PETSC_COMM_WORLD, " %9.1e\n", static_cast<double>(residual / (size * solution + 1))));
}

void run() {
  call(PetscCUDAManagedInitializePackage());
  PetscBool is_bare = PETSC_FALSE;
  std::array<char, PETSC_MAX_PATH_LEN> only{};
  std::array<char*, 32> files{};
  PetscInt file_count = files.size();
  call(PetscOptionsHasName(nullptr, nullptr, "-bare", &is_bare));
  call(PetscOptionsGetString(nullptr, nullptr, "-only", only.data(), only.size(), nullptr));
  call(PetscOptionsGetStringArray(nullptr, nullptr, "-files", files.data(), &file_count, nullptr));
  call(PetscPrintf(PETSC_COMM_WORLD, "%-21s %8s %8s %8s %9s\n", "Seconds", "first", "values", "solve", "error"));
  for (PetscInt k = 0; k < file_count; ++k) {
    Owned<PetscViewer, PetscViewerDestroy> file;
    OwnedMat mat;
    call(PetscViewerBinaryOpen(PETSC_COMM_WORLD, files[k], FILE_MODE_READ, file.out()));
    call(MatCreate(PETSC_COMM_WORLD, mat.out()));
    call(MatLoad(mat, file));
    time_through_petsc(files[k], mat);
    call(PetscFree(files[k]));
  }
  if (file_count > 0) return;
  for (const Problem& problem :
       {Problem{"warm-up", 2, 400, false}, {"2-D", 2, 1000, false}, {"3-D", 3, 60, false}, {"saddle", 2, 300, true}}) {
    if (!std::strstr(problem.name, only.data())) continue;
    const OwnedMat mat = problem.make();
    time_through_petsc(problem.name, mat);
    if (is_bare) time_bare(problem.name, mat, problem.has_pressure);
  }
}

}  // namespace

int main(int argc, char** argv) {
  PetscCall(PetscOptionsInsertString(nullptr, "-ksp_type preonly -pc_type lu -pc_factor_mat_solver_type mumps"));
  PetscCall(PetscInitialize(&argc, &argv, nullptr,
                            "-only NAME, -bare, or -files A,B with matrices in PETSc's binary format\n"));
  PetscCall(guard("bench-direct", run));
  return PetscFinalize();
}
