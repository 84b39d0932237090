// Trees of PETSc's solvers that run as one graph.
#include <petscdmda.h>

#include "conformance/support/trees.hpp"
#include "exec/solve_log.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;

class Trees : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() > 1 || context().options.spmv == SpmvRequest::cusparse || context().options.device.verify)
      GTEST_SKIP() << "Graphs need one rank, our own products, and no twins";
  }

  /// Solves twice with both types, the second time with other values.
  static void expect_as_petsc(Mat mat, Mat plain, const std::string& method, const std::string& options,
                              bool transposed = false, DM grid = nullptr, DM plain_grid = nullptr) {
    SCOPED_TRACE(concat("-ksp_type ", method, " ", options, transposed ? ", transposed" : ""));
    const Solver solver(mat, concat("-ksp_type fused", method, " ", options), grid);
    const Solver reference(plain, concat("-ksp_type ", method, " ", options), plain_grid);
    for (int step = 0; step < 2; ++step) {
      reference.solve(transposed);
      solver.solve(transposed);
      if (reference.outcome().reason == KSP_DIVERGED_PC_FAILED) {  // PETSc then has infinities, and we have NaN.
        EXPECT_EQ(solver.outcome().reason, KSP_DIVERGED_PC_FAILED);
        return;
      }
      EXPECT_TRUE(same_history(solver.outcome(), reference.outcome())) << "step " << step;
      for (Mat each : {mat, plain}) call(MatScale(each, 1.25));
    }
    const std::string view = solver.view();
    EXPECT_THAT(view.substr(view.find("fused: "), 160), testing::StartsWith("fused: graphs on the device"));
  }
};

TEST_F(Trees, OfRandomPartsFollowPetscsHistories) {
  PetscInt first = 0;
  PetscInt count = 60;
  call(PetscOptionsGetInt(nullptr, nullptr, "-first_tree", &first, nullptr));
  call(PetscOptionsGetInt(nullptr, nullptr, "-trees", &count, nullptr));
  for (PetscInt seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    const Tree tree = random_tree(seed);
    expect_as_petsc(matrix_for(tree, MATAIJCUDAMANAGED), matrix_for(tree, MATAIJ), tree.method, tree.options,
                    tree.is_transposed);
  }
}

TEST_F(Trees, IncludeBlocksOfBaij) {
  const auto make = [](const char* type) { return make_blocked(type, 3, 120, 120, stencil(11)); };
  for (const char* options : {"bjacobi -pc_bjacobi_blocks 4", "asm -pc_asm_blocks 3 -sub_pc_factor_levels 1",
                              "bjacobi -pc_bjacobi_blocks 2 -sub_pc_type lu"})
    expect_as_petsc(make(MATBAIJCUDAMANAGED), make(MATBAIJ), "gmres",
                    concat("-ksp_max_it 5 -mat_partitioning_type current -pc_type ", options));
}

TEST_F(Trees, IncludeSorOnALongChainOfFewRows) {
  const Pattern band = [](PetscInt row, PetscInt, Indices& into) {
    for (PetscInt column = row - 8; column <= row + 8; ++column) into.push_back(column);
  };
  const auto make = [&](const char* type) { return make_mat(type, 403, 403, band); };
  for (const char* options : {"", "-pc_sor_omega 1.3 -pc_sor_its 2"})
    expect_as_petsc(make(MATAIJCUDAMANAGED), make(MATAIJ), "gmres", concat("-ksp_max_it 3 -pc_type sor ", options));
  const auto with_inodes = [&](const char* type) { return make_blocked(type, 3, 200, 200, band); };
  expect_as_petsc(with_inodes(MATAIJCUDAMANAGED), with_inodes(MATAIJ), "gmres", "-ksp_max_it 3 -pc_type sor");
}

TEST_F(Trees, KeepNoDenseInverseOfASparseChain) {
  constexpr PetscInt rows = 2000;
  const Solver solver(make_mat(MATAIJCUDAMANAGED, rows, rows, stencil(2)), "-ksp_type fusedbcgs -pc_type sor");
  const Counters::Count before = counters().bytes_in_use;
  solver.solve();
  EXPECT_LT(counters().bytes_in_use - before, sizeof(PetscScalar) * rows * rows / 4);
}

TEST_F(Trees, IncludeSplitsOfANest) {
  const auto make = [](const char* type, const char* vec_type) {
    const std::array blocks{make_mat(type, 90, 90, stencil(9)), make_mat(type, 90, 40, scattered(1)),
                            make_mat(type, 40, 90, scattered(1)), make_mat(type, 40, 40, stencil(5))};
    for (const int k : {1, 2}) call(MatScale(blocks[k], 0.1));
    const std::array<Mat, 4> handles{blocks[0], blocks[1], blocks[2], blocks[3]};
    OwnedMat nest;
    call(MatCreateNest(PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, handles.data(), nest.out()));
    call(MatSetVecType(nest, vec_type));
    return nest;
  };
  for (const char* type :
       {"additive", "multiplicative", "schur -fieldsplit_1_ksp_type gmres -fieldsplit_1_ksp_max_it 3"}) {
    expect_as_petsc(
        make(MATAIJCUDAMANAGED, VECCUDAMANAGED), make(MATAIJ, VECSTANDARD), "fgmres",
        concat("-ksp_max_it 4 -pc_type fieldsplit -fieldsplit_0_ksp_type preonly -pc_fieldsplit_type ", type));
  }
}

TEST_F(Trees, IncludeMultigridFromAGrid) {
  const auto make_grid = [](const char* mat_type, const char* vec_type) {
    Owned<DM, DMDestroy> grid;
    call(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 17, 17, 1, 1, 2, 1,
                      nullptr, nullptr, grid.out()));
    call(DMSetUp(grid));
    call(DMSetMatType(grid, mat_type));
    call(DMSetVecType(grid, vec_type));
    return grid;
  };
  const auto make = [](const char* type) { return make_mat(type, 578, 578, stencil(34)); };
  for (const char* more : {"", "-pc_mg_cycle_type w -mg_levels_ksp_type richardson",
                           "-pc_mg_distinct_smoothup -mg_levels_up_pc_type ilu -mg_coarse_pc_type redundant"}) {
    expect_as_petsc(make(MATAIJCUDAMANAGED), make(MATAIJ), "gmres",
                    concat("-ksp_max_it 4 -pc_type mg -pc_mg_levels 3 -pc_mg_galerkin ", more), false,
                    make_grid(MATAIJCUDAMANAGED, VECCUDAMANAGED), make_grid(MATAIJ, VECSTANDARD));
  }
}

TEST_F(Trees, StopAnInnerSolveAtItsTolerance) {
  const Tree tree{"fgmres", "", false, false};
  for (const char* inner : {"cg", "gmres"}) {
    expect_as_petsc(
        matrix_for(tree, MATAIJCUDAMANAGED), matrix_for(tree, MATAIJ), "fgmres",
        concat("-ksp_max_it 3 -pc_type ksp -ksp_pc_type jacobi -ksp_ksp_max_it 25 -ksp_ksp_rtol 0.1 -ksp_ksp_type ",
               inner));
  }
}

TEST_F(Trees, KeepAReusedPreconditioner) {
  const auto run = [](const char* type, const char* method, const char* options) {
    const OwnedMat mat = matrix_for({}, type);
    const Solver solver(mat,
                        concat("-ksp_max_it 4 -ksp_reuse_preconditioner -ksp_type ", method, " -pc_type ", options));
    solver.solve();
    call(MatShift(mat, 3));
    solver.solve();
    return solver.outcome();
  };
  for (const char* options : {"bjacobi", "bjacobi -pc_bjacobi_blocks 3", "asm -pc_asm_blocks 2", "gamg", "fieldsplit"})
    EXPECT_TRUE(same_history(run(MATAIJCUDAMANAGED, "fusedgmres", options), run(MATAIJ, "gmres", options))) << options;
}

TEST_F(Trees, LetEachBlockShiftItsOwnDiagonal) {
  const auto make = [](const char* type) {
    OwnedMat mat = matrix_for({}, type);
    call(MatSetValue(mat, 0, 0, 0, INSERT_VALUES));
    assemble(mat);
    return mat;
  };
  expect_as_petsc(make(MATAIJCUDAMANAGED), make(MATAIJ), "gmres",
                  "-ksp_max_it 4 -pc_type bjacobi -pc_bjacobi_blocks 3 -sub_pc_factor_shift_type nonzero "
                  "-sub_pc_factor_shift_amount 0.5");
}

TEST_F(Trees, LaunchNoMoreForManyBlocksThanForOne) {
  const auto launches = [](int blocks) {
    const Solver solver(
        matrix_for({}, MATAIJCUDAMANAGED),
        concat("-ksp_type fusedgmres -ksp_max_it 4 -ksp_monitor ascii:/dev/null -pc_type bjacobi -pc_bjacobi_blocks ",
               blocks));
    solver.solve();
    const Activity activity;
    solver.solve();
    return activity.launches();
  };
  EXPECT_EQ(launches(16), launches(1));
}

TEST_F(Trees, WaitAtMostFiveTimesInAWarmSolveWithGamg) {
  const Solver solver(make_mat(MATAIJCUDAMANAGED, 900, 900, stencil(30), Symmetry::symmetric),
                      "-ksp_type fusedcg -pc_type gamg");
  solver.solve();
  const Activity activity;
  solver.solve();
  EXPECT_GT(solver.outcome().iterations, 2);
  EXPECT_LE(activity.waits(), 5U);
}

TEST_F(Trees, GiveOneReasonInTheViewAndTheReport) {
  const Solver solver(matrix_for({}, MATAIJCUDAMANAGED),
                      "-ksp_type fusedgmres -pc_type gamg -mg_coarse_sub_pc_type svd");
  const std::string path = "fused kernels steered by the host, because the preconditioner svd cannot be recorded";
  const Counters::Count before = solve_log().by_path[path];
  solver.solve();
  EXPECT_THAT(solver.view(), HasSubstr(path));
  EXPECT_EQ(solve_log().by_path[path], before + 1);
}

}  // namespace
}  // namespace conformance
