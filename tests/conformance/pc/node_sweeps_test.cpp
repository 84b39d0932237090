// Factors of AIJ matrices whose patterns have full blocks.
#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

TEST(NodeSweeps, GiveTheResultsOfSingleRows) {
  for (const PetscInt block : {2, 3, 4, 5, 6}) {
    for (const std::string options :
         {"-pc_type ilu", "-pc_type icc", "-pc_type lu", "-pc_type ilu -pc_factor_levels 1",
          "-pc_type ilu -pc_factor_mat_ordering_type rcm", "-pc_type icc -pc_factor_mat_ordering_type rcm"}) {
      if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
      const auto results = [&](const char* type) {
        const Solver solver(make_blocked(type, block, 150, 150, cube(5)), options + " -ksp_type preonly");
        Values all;
        for (const bool transposed : {false, true, false}) {
          solver.solve(transposed);
          const Values solution = values_of(solver.x);
          all.insert(all.end(), solution.begin(), solution.end());
        }
        return all;
      };
      EXPECT_TRUE(agree(results(MATAIJCUDAMANAGED), results(MATAIJ), 100)) << block << " " << options;
    }
  }
}

TEST(NodeSweeps, ShortenTheChainOfLevels) {
  if (world_size() > 1 || device().platform.platform_class == Platform::Class::host)
    GTEST_SKIP() << "Needs one rank, and a GPU or the simulator";
  const Pattern band = [](PetscInt row, PetscInt, Indices& into) { into = {row - 2, row - 1, row, row + 1, row + 2}; };
  Solver(make_blocked(MATAIJCUDAMANAGED, 3, 600, 600, band), "-ksp_type preonly").solve();
  EXPECT_EQ(counters().narrow_levels["ILU"], 600U);
}

}  // namespace
}  // namespace conformance
