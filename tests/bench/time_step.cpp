// The parts of a CFD code's outer iteration.
#include <array>

#include "matrices.hpp"

namespace bench {
namespace {

struct Timings {
  std::vector<double> times;
  OwnedVec x;
  std::string remark;
};

Timings time_momentum(const HostMatrix& matrix, const Types& types) {
  const Counters::Count before = context().device->counters.bytes_in_use;
  const CooMatrix a(matrix, types.mat);
  const OwnedVec b = random_vec(types.vec, matrix.rows(), 1);
  Timings result{{a.preallocation_time, microseconds(10, [&] { a.refill(); })}, {}, ""};
  call(VecDuplicate(b, result.x.out()));
  const auto relax = [&] {
    call(MatGetDiagonal(a.mat, result.x));
    call(VecScale(result.x, 1.25));
    call(MatDiagonalSet(a.mat, result.x, INSERT_VALUES));
  };
  relax();
  call(MatMult(a.mat, b, result.x));
  const double bytes =
      static_cast<double>(context().device->counters.bytes_in_use - before) - 2.0 * sizeof(PetscScalar) * matrix.rows();
  result.remark = concat(std::round(10 * bytes / static_cast<double>(matrix.value.size())) / 10, " bytes a nonzero");

  const Solver solver(a.mat, KSPBCGS);
  result.times.push_back(microseconds(
      1,
      [&] {
        a.refill();
        relax();
        for (int component = 0; component < 3; ++component) solver.solve(b, result.x, 5);
      },
      3));
  return result;
}

Timings time_gamg(const HostMatrix& matrix, const Types& types, const char* method, const char* smoother) {
  call(PetscOptionsSetValue(nullptr, "-mg_levels_ksp_type", smoother));
  const CooMatrix a(matrix, types.mat, true);
  call(MatSetOption(a.mat, MAT_SPD, PETSC_TRUE));
  call(MatSetOption(a.mat, MAT_SPD_ETERNAL, PETSC_TRUE));
  const OwnedVec b = random_vec(types.vec, matrix.rows(), 1);
  Timings result;
  call(VecDuplicate(b, result.x.out()));
  const Solver solver(a.mat, method, PCGAMG);
  call(KSPSetTolerances(solver.ksp, 1e-8, PETSC_CURRENT, PETSC_CURRENT, 200));
  const auto solve = [&] { call(KSPSolve(solver.ksp, b, result.x)); };
  result.times = {microseconds_once(solve), microseconds(1, solve),
                  microseconds(
                      1,
                      [&] {
                        a.refill();
                        solve();
                      },
                      3)};
  PetscInt iterations = 0;
  call(KSPGetIterationNumber(solver.ksp, &iterations));
  result.remark = concat(iterations);
  call(PetscOptionsClearValue(nullptr, "-mg_levels_ksp_type"));
  return result;
}

}  // namespace

void time_assembly() {
  print_heading("Assembly");
  for (const auto& [grid, target] : {std::pair(100, 10), std::pair(200, 15)}) {
    const HostMatrix matrix = stencil(grid, 7);
    const Timings theirs = time_momentum(matrix, stock);
    const Timings mine = time_momentum(matrix, ours);
    require_agreement("The momentum step", theirs.x, mine.x, 1e-6);
    const std::array<std::pair<const char*, int>, 3> rows{
        {{"COO preallocation and first fill", 1}, {"MatSetValuesCOO", 1}, {"momentum step", target}}};
    for (std::size_t k = 0; k < mine.times.size(); ++k) {
      print_ratio(concat(rows[k].first, " ", grid, "^3"), theirs.times[k], mine.times[k], rows[k].second,
                  k == 1 ? mine.remark : "");
    }
  }
}

void time_multigrid() {
  print_heading("CG and GAMG to 1e-8");
  for (const int grid : {16, 64, 128}) {
    const HostMatrix matrix = stencil(grid, 7);
    Timings theirs = time_gamg(matrix, stock, KSPCG, KSPCHEBYSHEV);
    Timings mine = time_gamg(matrix, ours, KSPCG, KSPCHEBYSHEV);
    // A first set-up gives one sample, and page faults make that noisy.
    theirs.times[0] = std::min(theirs.times[0], time_gamg(matrix, stock, KSPCG, KSPCHEBYSHEV).times[0]);
    mine.times[0] = std::min(mine.times[0], time_gamg(matrix, ours, KSPCG, KSPCHEBYSHEV).times[0]);
    const Timings fused = time_gamg(matrix, ours, KSPFUSEDCG, KSPFUSEDCHEBYSHEV);
    require_agreement("GAMG", theirs.x, mine.x, 1e-6);
    require_agreement("Fused GAMG", theirs.x, fused.x, 1e-6);
    if (grid == 16) continue;  // It has loaded the libraries' kernels.
    const bool small = grid == 64;
    const std::string size = concat(" ", grid, "^3");
    print_ratio("first set-up and solve" + size, theirs.times[0], mine.times[0], 1);
    print_ratio("solve" + size, theirs.times[1], mine.times[1], small ? 2 : 1.5,
                concat(theirs.remark, " and ", mine.remark, " iterations"));
    print_ratio("solve, fused" + size, theirs.times[1], fused.times[1], small ? 3 : 2,
                concat(fused.remark, " iterations"));
    print_ratio("new values, set-up and solve" + size, theirs.times[2], mine.times[2], small ? 0 : 2.5);
  }
}

}  // namespace bench
