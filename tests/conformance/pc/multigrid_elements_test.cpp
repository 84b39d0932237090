// `fusedamg` on what finite elements give: stretched cells, and blocks with coordinates.
#include "conformance/support/diffusion.hpp"

namespace conformance {
namespace {

constexpr const char* amg = "-pc_type fusedamg -ksp_type fusedcg -ksp_norm_type unpreconditioned -ksp_max_it 100 ";

class MultigridOnElements : public testing::Test {
 protected:
  void SetUp() override {
    if (PetscDefined(USE_COMPLEX) || PetscDefined(USE_REAL_SINGLE))
      GTEST_SKIP() << "These need real scalars in double precision";
  }
};

/// Trilinear elements with these sides, on a box that is held on top.
OwnedMat trilinear_diffusion(std::array<PetscReal, 3> sides) {
  constexpr PetscInt n = 14;
  OwnedMat mat;
  call(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n * n * n, n * n * n, 27, nullptr, 27, nullptr,
                    mat.out()));
  const auto node = [](PetscInt cell, int corner) {
    const PetscInt z = cell / (n - 1) / (n - 1) + corner / 4;
    return z == n ? -1 : (z * n + cell / (n - 1) % (n - 1) + corner / 2 % 2) * n + cell % (n - 1) + corner % 2;
  };
  for (PetscInt cell = world_rank(); cell < (n - 1) * (n - 1) * n; cell += world_size()) {
    for (int pair = 0; pair < 64; ++pair) {
      const int differing = (pair / 8) ^ (pair % 8);
      PetscReal sum = 0;
      for (int along = 0; along < 3; ++along) {
        PetscReal term = 1;
        for (int axis = 0; axis < 3; ++axis) {
          const bool differs = (differing >> axis & 1) != 0;
          term *= axis == along ? (differs ? -1 : 1) / sides[axis] : sides[axis] / (differs ? 6 : 3);
        }
        sum += term;
      }
      call(MatSetValue(mat, node(cell, pair / 8), node(cell, pair % 8), sum, ADD_VALUES));
    }
  }
  assemble(mat);
  call(MatConvert(mat, MATAIJCUDAMANAGED, MAT_INPLACE_MATRIX, mat.out()));
  return mat;
}

TEST_F(MultigridOnElements, SeesThroughStretchedCells) {
  for (const auto& sides :
       {std::array<PetscReal, 3>{1, 1, 1e-3}, {1e-2, 1, 1}, {1, 0.3, 1}, {1, 100, 1}, {1, 0.1, 0.01}}) {
    const Solver solver(trilinear_diffusion(sides), amg);
    solver.solve();
    EXPECT_GT(solver.outcome().reason, 0);
    EXPECT_LT(solver.outcome().iterations, 36) << testing::PrintToString(sides);
  }
}

TEST_F(MultigridOnElements, CoordinatesGiveTheRigidMotions) {
  constexpr PetscInt side = 9;
  const auto iterations = [](const char* options, bool with_motions, bool with_coordinates) {
    const OwnedMat mat = make_truss(side, with_motions);
    const Solver solver(mat, concat(amg, options));
    const ScopedOptions scope(options);
    std::vector<PetscReal> points;
    for (PetscInt node = first_row(solver.x) / 3; node < (first_row(solver.x) + local_size(solver.x)) / 3; ++node) {
      for (const PetscInt place : {node % (4 * side), node / (4 * side) % side, node / (4 * side) / side})
        points.push_back(static_cast<PetscReal>(place));
    }
    if (with_coordinates) call(PCSetCoordinates(solver.preconditioner(), 3, local_size(solver.x) / 3, points.data()));
    solver.solve();
    return solver.outcome().iterations;
  };
  const PetscInt expected = iterations("", true, false);
  EXPECT_LT(expected, iterations("", false, false));
  EXPECT_EQ(iterations("", false, true), expected);
  if (world_size() == 1)
    EXPECT_LE(iterations("-cudamanaged -cudamanaged_methods fastest -pc_type gamg", false, true), expected);
}

TEST_F(MultigridOnElements, ProductsByBlocksAreThoseByRows) {
  const auto applied = [](bool has_gap, bool transposed) {
    const OwnedMat full = make_truss(8, true);
    OwnedMat mat;
    call(MatDuplicate(full, MAT_COPY_VALUES, mat.out()));
    // One zero outside the blocks has the products go by single rows.
    call(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    if (has_gap && world_rank() == 0) call(MatSetValue(mat, 3 * 73, 3 * 75, 0, INSERT_VALUES));
    assemble(mat);
    call(MatScale(mat, -1));
    const Solver solver(mat, concat(amg, "-pc_fusedamg_full_precision"));
    call(PCSetUp(solver.preconditioner()));
    call(MatShift(mat, -0.01));  // So that the values below are those of a refill.
    call((transposed ? PCApplyTranspose : PCApply)(solver.preconditioner(), solver.b, solver.x));
    return values_of(solver.x);
  };
  for (const bool transposed : {false, true})
    EXPECT_TRUE(agree(applied(false, transposed), applied(true, transposed), 1000)) << transposed;
}

TEST_F(MultigridOnElements, ASetUpByBlocksTakesLessThanTwiceTheMatrix) {
  if (world_size() > 1 || context().options.device.verify) GTEST_SKIP() << "Counts the bytes of one rank";
  const OwnedMat mat = make_truss(14, true);
  const Solver solver(mat, amg);
  call(PCSetUp(solver.preconditioner()));  // The matrix keeps what it has been asked for.
  const Solver second(mat, amg);
  const Counters::Count before = counters().most_bytes_in_use = counters().bytes_in_use;
  call(PCSetUp(second.preconditioner()));
  MatInfo info;
  call(MatGetInfo(mat, MAT_LOCAL, &info));
  EXPECT_LT(static_cast<double>(counters().most_bytes_in_use - before),
            2 * (sizeof(Scalar) + sizeof(std::int32_t)) * info.nz_used);
}

}  // namespace
}  // namespace conformance
