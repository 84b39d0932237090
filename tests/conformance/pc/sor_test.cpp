// MatSOR() and the preconditioners on it, against those of `aij`.
#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

OwnedMat make(const char* type, bool with_inodes) {
  return make_mat(type, uneven(300), uneven(300), with_inodes ? inodes(stencil(8)) : scattered(5));
}

TEST(Sor, FollowsAijWithSeededArguments) {
  for (const bool with_inodes : {false, true}) {
    const std::array<OwnedMat, 2> mats{make(MATAIJCUDAMANAGED, with_inodes), make(MATAIJ, with_inodes)};
    Random random(4);
    for (int round = 0; round < 60; ++round) {
      const int direction =
          static_cast<int>(1 + random.below(3)) * (world_size() > 1 || random.one_in(2) ? SOR_LOCAL_FORWARD_SWEEP : 1);
      const auto type = static_cast<MatSORType>(direction | (random.one_in(2) ? SOR_ZERO_INITIAL_GUESS : 0));
      const PetscReal omega = random.one_in(2) ? 1 : 1.3;
      const PetscReal shift = random.one_in(4) ? 0.5 : 0;
      const PetscInt its = 1 + random.below(3);
      const PetscInt local_its = 1 + random.below(2);
      const bool has_new_values = random.one_in(3);
      std::array<Values, 2> results;
      for (const std::size_t k : {0, 1}) {
        if (has_new_values) call(MatShift(mats[k], 0.125));
        const auto [x, b] = vecs_for(mats[k], round);
        const Activity activity;
        call(MatSOR(mats[k], b, omega, type, shift, its, local_its, x));
        EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
        results[k] = values_of(x);
      }
      EXPECT_TRUE(agree(results[0], results[1], 10))
          << "inodes " << with_inodes << ", type " << type << ", omega " << omega << ", shift " << shift << ", its "
          << its << " and " << local_its;
    }
  }
}

TEST(Sor, EisenstatsTrickRunsOnTheDevice) {
  if (world_size() > 2) GTEST_SKIP() << "On several ranks `aij` needs inodes on each, and one rank would be empty";
  for (const auto& [with_inodes, options] :
       {std::pair(true, ""), {false, ""}, {false, "-pc_eisenstat_omega 1.2 -ksp_initial_guess_nonzero"}}) {
    if (!with_inodes && world_size() > 1) continue;
    const auto run = [blocks = with_inodes, more = options](const char* type) {
      const OwnedMat mat = make(type, blocks);
      const Solver solver(mat, concat("-pc_type eisenstat ", more));
      const Activity activity;
      solver.solve();
      EXPECT_EQ(activity.host_operations().count("MatSOR"), 0U);
      return solver.outcome();
    };
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << with_inodes << options;
  }
}

TEST(Sor, ABadDiagonalIsAijsError) {
  if (world_size() > 1) GTEST_SKIP() << "The error is one rank's";
  for (const bool with_inodes : {false, true}) {
    const auto run = [&](const char* type) {
      const OwnedMat mat = make(type, with_inodes);
      const auto [x, b] = vecs_for(mat);
      call(MatSetValue(mat, 0, 0, 0, INSERT_VALUES));
      assemble(mat);
      const ErrorCatcher catcher;
      const PetscErrorCode code = MatSOR(mat, b, 1, SOR_SYMMETRIC_SWEEP, 0, 1, 1, x);
      MatFactorError error = MAT_FACTOR_NOERROR;
      call(MatFactorGetError(mat, &error));
      EXPECT_TRUE(code != PETSC_SUCCESS || error != MAT_FACTOR_NOERROR);
      return std::tuple(code, catcher.message, error);
    };
    EXPECT_EQ(run(MATAIJCUDAMANAGED), run(MATAIJ));
  }
}

TEST(Sor, ByColoursIsSorOnThePermutedMatrix) {
  if (world_size() > 1) GTEST_SKIP() << "Orderings are of one block";
  const char* const options = "-ksp_type preonly -pc_type sor -pc_sor_omega 1.2 -pc_sor_its 2";
  const OwnedMat mat = make(MATAIJCUDAMANAGED, false);
  const Solver solver(mat, concat(options, " -pc_sor_multicolor"));
  solver.solve();
  EXPECT_THAT(solver.view(), testing::HasSubstr("  multicolor ordering"));

  const OwnedMat plain = make(MATAIJ, false);
  OwnedIS rows;
  OwnedIS columns;
  OwnedMat permuted;
  call(MatGetOrdering(plain, MATORDERINGMULTICOLOR, rows.out(), columns.out()));
  call(MatPermute(plain, rows, columns, permuted.out()));
  const Solver reference(permuted, options);
  call(VecPermute(reference.b, rows, PETSC_FALSE));
  reference.solve();
  call(VecPermute(reference.x, rows, PETSC_TRUE));
  EXPECT_TRUE(agree(solver.x, reference.x, 10));
}

TEST(Sor, ByColoursConvergesOnAnyRanks) {
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, uneven(400), uneven(400), stencil(20), Symmetry::symmetric);
  const Solver solver(mat, "-ksp_type fusedcg -pc_type sor -pc_sor_multicolor");
  const Solver natural(mat, "-ksp_type fusedcg -pc_type sor");
  solver.solve();
  natural.solve();
  EXPECT_GT(solver.outcome().reason, 0);
  EXPECT_NE(solver.outcome().history, natural.outcome().history);
  EXPECT_TRUE(agree(solver.x, natural.x, 100 * std::pow(PETSC_MACHINE_EPSILON, -1.0 / 6)));
}

}  // namespace

}  // namespace conformance
