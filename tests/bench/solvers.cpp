#include <array>

#include "matrices.hpp"

namespace bench {

void time_solvers() {
  constexpr int iterations = 60;
  constexpr std::array grids{64, 128, 256};
  struct Method {
    const char* name;
    std::array<double, grids.size()> targets;
  };
  constexpr std::array<Method, 3> methods{
      {{KSPCG, {1.8, 1.45, 1.35}}, {KSPBCGS, {1.5, 1.4, 1.4}}, {KSPGMRES, {1.5, 1.4, 1.4}}}};

  std::printf("\n%-24s %8s %8s %6s %6s\n", "One Jacobi iteration", "stock", "ours", "ratio", "target");
  for (std::size_t grid = 0; grid < grids.size(); ++grid) {
    HostMatrix matrix = stencil(grids[grid], 7);
    const OwnedMat their_matrix = matrix.as(stock.mat);
    const OwnedMat our_matrix = matrix.as(ours.mat);
    for (const Method& method : methods) {
      const auto run = [&](Mat a, const char* vec_type) {
        const Solver solver(a, method.name);
        const OwnedVec b = random_vec(vec_type, matrix.rows(), 1);
        OwnedVec x = random_vec(vec_type, matrix.rows(), 2);
        const double time = microseconds(1, [&] { solver.solve(b, x, iterations); }) / iterations;
        solver.solve(b, x, 5);  // Short, because BiCGStab amplifies rounding.
        return std::pair(time, std::move(x));
      };
      const auto [their_time, their_x] = run(their_matrix, stock.vec);
      const auto [our_time, our_x] = run(our_matrix, ours.vec);
      require_agreement(method.name, their_x, our_x, 1e-6);
      std::printf("%-6s 7-point %3d^3     %8.1f %8.1f %6.2f %6.2f\n", method.name, grids[grid], their_time, our_time,
                  their_time / our_time, method.targets[grid]);
    }
  }
}

}  // namespace bench
