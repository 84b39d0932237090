#include <array>

#include "matrices.hpp"

namespace bench {
namespace {

struct Method {
  const char* name;
  int iterations;
  int products;  ///< In an iteration of the fused solver,
  int words;     ///< and the vector entries it moves for each row.
  std::array<double, 4> plain_targets;
  std::array<double, 4> fused_targets;
};

constexpr std::array grids{32, 64, 128, 256};
constexpr std::array<Method, 3> methods{{{KSPCG, 60, 1, 12, {0, 1.8, 1.45, 1.35}, {10, 7, 2.5, 1.9}},
                                         {KSPBCGS, 20, 2, 21, {0, 1.5, 1.4, 1.4}, {8, 5, 2.3, 1.8}},
                                         {KSPGMRES, 60, 1, 37, {0, 1.5, 1.4, 1.4}, {3, 2.5, 2, 1.8}}}};

struct Problem {
  Problem(HostMatrix& matrix, const Types& types) : b(random_vec(types.vec, matrix.rows(), 1)) {
    call(VecDuplicate(b, x.out()));
    const Counters::Count before = context().device->counters.bytes_in_use;
    a = matrix.as(types.mat);
    call(MatMult(a, b, x));
    matrix_bytes = static_cast<double>(context().device->counters.bytes_in_use - before);
  }

  /// Of one iteration in a whole solve. Leaves the result of five, because BiCGStab amplifies rounding.
  double time(const std::string& method, int iterations) const {
    const Solver solver(a, method.c_str());
    const double whole = microseconds(1, [&] { solver.solve(b, x, iterations); }, 5);
    solver.solve(b, x, 5);
    return whole / iterations;
  }

  OwnedMat a;
  OwnedVec b, x;
  double matrix_bytes;
};

void compare(const std::string& name, const Problem& theirs, const Problem& mine, const Method& method,
             double plain_target, double fused_target) {
  const double stock_time = theirs.time(method.name, method.iterations);
  print_ratio(concat(method.name, " ", name), stock_time, mine.time(method.name, method.iterations), plain_target);
  require_agreement(method.name, theirs.x, mine.x, 1e-6);

  const std::string fused = concat("fused", method.name);
  const double time = mine.time(fused, method.iterations);
  require_agreement(fused.c_str(), theirs.x, mine.x, 1e-6);
  PetscInt rows = 0;
  call(VecGetSize(mine.x, &rows));
  const double bytes =
      method.products * mine.matrix_bytes + static_cast<double>(rows) * method.words * sizeof(PetscScalar);
  print_ratio(concat(fused, " ", name), stock_time, time, fused_target,
              concat(std::lround(100 * bytes / time / copy_rate()), "% of the copy rate"));
}

}  // namespace

void time_solvers() {
  print_heading("One iteration with Jacobi");
  for (std::size_t grid = 0; grid < grids.size(); ++grid) {
    HostMatrix matrix = stencil(grids[grid], 7);
    const Problem theirs(matrix, stock);
    const Problem mine(matrix, ours);
    for (const Method& method : methods) {
      compare(concat(grids[grid], "^3"), theirs, mine, method, method.plain_targets[grid], method.fused_targets[grid]);
    }
  }
  HostMatrix matrix = unstructured(175);
  compare("unstructured 5.4M", Problem(matrix, stock), Problem(matrix, ours), methods[0], 0, 1.4);
}

void time_scaling() {
  std::printf("\nfusedcg with Jacobi\n");
  for (const int grid : {216, 465}) {
    HostMatrix matrix = stencil(grid, 7);
    const Counters::Count before = context().device->counters.bytes_in_use;
    const Problem problem(matrix, ours);
    const Solver solver(problem.a, KSPFUSEDCG);
    const double time = microseconds(1, [&] { solver.solve(problem.b, problem.x, 60); }, 3) / 60;
    const auto bytes = static_cast<double>(context().device->counters.bytes_in_use - before);
    const auto rows = static_cast<double>(matrix.rows());
    std::printf("%.2e rows: %.1f ps a row and iteration, %.1f bytes a row\n", rows, 1e6 * time / rows, bytes / rows);
  }
}

}  // namespace bench
