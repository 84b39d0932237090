// `fusedamg` on the kinds of problem that users have. The true residual judges each solve.
#include <petsc/private/matimpl.h>

#include "conformance/support/diffusion.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;
using Cell = Diffusion::Cell;
using Walls = Diffusion::Walls;

/// On several ranks, two levels or more stay spread over them.
constexpr const char* amg = " -pc_type fusedamg -pc_fusedamg_gather_rows 250 ";
constexpr const char* cg = "-ksp_type fusedcg -ksp_norm_type unpreconditioned -ksp_max_it 60";
constexpr const char* gmres = "-ksp_type fusedgmres -ksp_pc_side right -ksp_max_it 60";
constexpr Cell box{14, 14, 14};

class Multigrid : public testing::Test {
 protected:
  void SetUp() override {
    if (PetscDefined(USE_COMPLEX) || PetscDefined(USE_REAL_SINGLE))
      GTEST_SKIP() << "These need real scalars in double precision";
  }

  /// Solves, checks the true residual, and returns the iterations.
  static PetscInt solve(Mat mat, const Solver& solver, bool transposed = false) {
    if (mat->nullsp) call(MatNullSpaceRemove(mat->nullsp, solver.b));
    solver.solve(transposed);
    const OwnedVec residual = duplicate(solver.b);
    call((transposed ? MatMultTranspose : MatMult)(mat, solver.x, residual));
    call(VecAXPY(residual, -1, solver.b));
    EXPECT_GT(solver.outcome().reason, 0);
    EXPECT_LT(norm_of(residual, NORM_2), 1e-6 * norm_of(solver.b, NORM_2));
    return solver.outcome().iterations;
  }
  static PetscInt iterations(Mat mat, const std::string& options) { return solve(mat, Solver(mat, options + amg)); }
  static Values applied(const Solver& solver, Vec b, bool transposed = false) {
    call((transposed ? PCApplyTranspose : PCApply)(solver.preconditioner(), b, solver.x));
    return values_of(solver.x);
  }
};

PetscReal chequered(const Cell& cell) { return (cell[0] / 4 + cell[1] / 4 + cell[2] / 4) % 2 == 0 ? 1 : 1e6; }

TEST_F(Multigrid, SolvesDiffusionOfEveryKindInFewIterations) {
  const auto one = [](const Cell&) { return 1; };
  const std::pair<const char*, Diffusion> problems[] = {
      {"3-D", {box}},
      {"2-D", {{55, 55, 1}}},
      {"1-D", {{2000, 1, 1}}},
      {"jumps", {box, chequered}},
      {"one weak direction", {box, one, {1e-3, 1, 1}}},
      {"two weak directions", {box, one, {1e-3, 1e-3, 1}}},
      {"singular", {box, one, {1, 1, 1}, 0, Walls::closed}},
      {"singular, with jumps", {box, chequered, {1, 1, 1}, 0, Walls::closed}},
      {"negative", {box, [](const Cell&) { return -1; }}},
      {"huge", {box, [](const Cell&) { return 1e100; }}},
      {"tiny", {box, [](const Cell&) { return 1e-100; }}}};
  for (const auto& [name, problem] : problems) {
    SCOPED_TRACE(name);
    EXPECT_LE(iterations(problem.make(), cg), 18);
  }
}

TEST_F(Multigrid, SolvesUnsymmetricProblemsAndTheirTransposes) {
  const auto one = [](const Cell&) { return 1; };
  for (const Diffusion& problem : {Diffusion{box, one, {1, 1, 1}, 2}, Diffusion{box, one, {1, 1, 1}, 200},
                                   Diffusion{box, one, {1e3, 1e3, 1e3}, 0, Walls::identity_rows}}) {
    const OwnedMat mat = problem.make();
    const Solver solver(mat, concat(gmres, amg));
    EXPECT_LE(solve(mat, solver), 25) << problem.wind;
    EXPECT_LE(solve(mat, solver, true), 25) << problem.wind;
  }
  EXPECT_LE(iterations(make_mat(MATAIJCUDAMANAGED, uneven(3000), uneven(3000), scattered(8)), gmres), 25);
}

TEST_F(Multigrid, UsesTheNearNullSpaceInElasticity) {
  const PetscInt with_motions = iterations(make_truss(6, true), cg);
  EXPECT_LE(with_motions, 24);
  EXPECT_LT(with_motions, iterations(make_truss(6, false), cg));
}

TEST_F(Multigrid, TakesAboutAsManyIterationsSpreadOutAsOnOneRank) {
  if (world_size() == 1) GTEST_SKIP() << "Needs several ranks";
  const OwnedMat mat = Diffusion{{18, 18, 18}}.make();
  const PetscInt gathered = solve(mat, Solver(mat, concat(cg, " -pc_type fusedamg")));
  EXPECT_LE(5 * iterations(mat, cg), 6 * gathered);
}

TEST_F(Multigrid, IsSymmetricOrHasItsTranspose) {
  for (const PetscReal wind : {0, 3}) {
    const OwnedMat mat = Diffusion{box, chequered, {1, 1, 1}, wind}.make();
    if (wind > 0) call(MatScale(mat, -1));
    const auto [u, v] = vecs_for(mat, 7);
    const Solver solver(mat, amg);
    std::array<PetscScalar, 2> products{};
    applied(solver, u);
    call(VecDot(solver.x, v, products.data()));
    applied(solver, v, wind > 0);
    call(VecDot(solver.x, u, &products[1]));
    EXPECT_LT(PetscAbsScalar(products[0] / products[1] - 1.0), 1e-9) << wind;
  }
}

TEST_F(Multigrid, RepeatsExactlyAndDiffersLittleInFullPrecision) {
  const OwnedMat mat = Diffusion{box}.make();
  const Solver spread(mat, amg);
  EXPECT_TRUE(applied(Solver(mat, amg), spread.b) == applied(spread, spread.b));
  const Solver solver(mat, "-pc_type fusedamg");
  const Values single = applied(solver, solver.b);
  call(PCFusedAMGSetFullPrecision(solver.preconditioner(), PETSC_TRUE));
  const Values full = applied(solver, solver.b);
  EXPECT_FALSE(on_all_ranks(PETSC_COMM_WORLD, full == single));
  EXPECT_TRUE(agree(single, full, 1e7));
}

TEST_F(Multigrid, NewValuesStayOnTheDeviceAndFollowTheMatrix) {
  const OwnedMat mat = Diffusion{box}.make();
  const Solver solver(mat, concat(cg, amg));
  const PetscInt first = solve(mat, solver);
  const auto step = [&] {
    call(MatScale(mat, -30));
    solver.solve();
  };
  for (int k = 0; k < 2; ++k) step();
  const Activity activity;
  const Counters::Count graphs = counters().graphs;
  step();
  EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
  EXPECT_EQ(activity.allocations(), 0U);
  EXPECT_LT(activity.bytes_moved(), 1000U);
  EXPECT_EQ(counters().graphs, graphs);
  EXPECT_EQ(solve(mat, solver), first);
  EXPECT_THAT(solver.view(), HasSubstr("builds so far: 1"));
}

TEST_F(Multigrid, KeepsItsOwnMatrixWhenReused) {
  const OwnedMat mat = Diffusion{box}.make();
  const Solver solver(mat, concat(cg, amg));
  const Values before = applied(solver, solver.b);
  call(KSPSetReusePreconditioner(solver.ksp, PETSC_TRUE));
  call(MatScale(mat, 50));
  solve(mat, solver);
  EXPECT_TRUE(applied(solver, solver.b) == before);
}

TEST_F(Multigrid, RebuildsByItsRuleAndForANewPattern) {
  const auto one = [](const Cell&) { return 1; };
  const OwnedMat turned = Diffusion{box, one, {1e-4, 1e-4, 1}}.make();
  for (const auto& [rule, builds] : {std::pair("never", 1), {"always", 4}, {"slower", 2}, {"stale", 2}}) {
    const OwnedMat mat = Diffusion{box, one, {1, 1e-4, 1e-4}}.make();
    const Solver solver(mat, concat(cg, amg, "-ksp_max_it 300 -pc_fusedamg_rebuild ", rule));
    solve(mat, solver);
    for (int k = 0; k < 3; ++k) {
      call(MatCopy(turned, mat, SAME_NONZERO_PATTERN));
      solve(mat, solver);
    }
    EXPECT_THAT(solver.view(), HasSubstr(concat("builds so far: ", builds))) << rule;
    call(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    call(MatSetValue(mat, 0, 77, 0, ADD_VALUES));
    assemble(mat);
    EXPECT_LE(solve(mat, solver), 18);
  }
}

TEST_F(Multigrid, TakesOtherTypesAndOtherSolvers) {
  const Values expected = [&] {
    const Solver solver(Diffusion{box}.make(), amg);
    return applied(solver, solver.b);
  }();
  for (const char* type : {MATAIJ, MATBAIJ}) {
    const OwnedMat mat = Diffusion{box}.make(type);
    const Solver solver(mat, concat("-ksp_type minres", amg));
    EXPECT_TRUE(agree(applied(solver, solver.b), expected)) << type;
    call(MatShift(mat, 5));
    EXPECT_LE(solve(mat, solver), 10) << type;
  }
  const OwnedMat mat = Diffusion{box}.make();
  for (const char* method : {"-ksp_type richardson", "-ksp_type bicg", "-ksp_type fgmres -pc_fusedamg_degree 1"})
    EXPECT_LE(iterations(mat, method), 30) << method;
  EXPECT_LE(solve(mat, Solver(mat, "-ksp_type fusedcg -pc_type bjacobi -sub_pc_type fusedamg")), 40);
}

TEST_F(Multigrid, SolvesTinyAndDiagonalMatrices) {
  EXPECT_EQ(iterations(Diffusion{{5, 5, 5}}.make(), cg), 1);
  EXPECT_EQ(iterations(Diffusion{{1, 1, 2}}.make(), cg), 1);
  EXPECT_EQ(iterations(make_mat(MATAIJCUDAMANAGED, uneven(3000), uneven(3000), scattered(0)), cg), 1);
}

TEST_F(Multigrid, FailsOnABadRowAndRecovers) {
  const PetscReal nan = std::numeric_limits<PetscReal>::quiet_NaN();
  for (const auto& [value, failure] : {std::pair(PetscReal(0), PC_FACTOR_NUMERIC_ZEROPIVOT),
                                       {nan, PC_SETUP_ERROR},
                                       {std::numeric_limits<PetscReal>::infinity(), PC_SETUP_ERROR}}) {
    const OwnedMat mat = Diffusion{box}.make();
    const Solver solver(mat, concat(cg, amg));
    for (int round = 0; round < 2; ++round) {  // In a build, and then among new values.
      call(MatSetValue(mat, 9, 9, value, INSERT_VALUES));
      assemble(mat);
      solver.solve();
      PCFailedReason found = PC_NOERROR;
      call(PCGetFailedReason(solver.preconditioner(), &found));
      EXPECT_EQ(found, failure);
      EXPECT_EQ(solver.outcome().reason, KSP_DIVERGED_PC_FAILED);
      call(MatSetValue(mat, 9, 9, 6, INSERT_VALUES));
      assemble(mat);
      call(KSPSetOperators(solver.ksp, mat, mat));  // Otherwise KSPSolve() finds the old failure before the new set-up.
      solve(mat, solver);
    }
  }
}

TEST_F(Multigrid, NamesWhatItCannotTreat) {
  const Pattern hollow = [](PetscInt row, PetscInt, Indices& into) { into = {row - 1, row + 1}; };
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, uneven(400), uneven(400), hollow);
  const Solver solver(mat, amg);
  PC preconditioner = solver.preconditioner();
  call(PCSetErrorIfFailure(preconditioner, PETSC_TRUE));
  EXPECT_PETSC_ERROR(PCSetUp(preconditioner), PETSC_ERR_MAT_LU_ZRPVT,
                     concat(mat->rmap->N, " rows with no diagonal entry"));
  EXPECT_PETSC_ERROR(PCFusedAMGGetHierarchy(preconditioner, nullptr, nullptr, nullptr), PETSC_ERR_ARG_WRONGSTATE,
                     "no hierarchy");
  EXPECT_PETSC_ERROR(PCFusedAMGSetDegree(preconditioner, 0), PETSC_ERR_ARG_OUTOFRANGE, "from 1 to 8");
  EXPECT_PETSC_ERROR(PCFusedAMGSetThreshold(preconditioner, -1), PETSC_ERR_ARG_OUTOFRANGE, "from 0 to 1");
  EXPECT_PETSC_ERROR(PCFusedAMGSetRebuild(preconditioner, PC_FUSEDAMG_REBUILD_SLOWER, 0.5), PETSC_ERR_ARG_OUTOFRANGE,
                     "at least 1");
  const OwnedMat wide = make_mat(MATAIJCUDAMANAGED, 5, 9, scattered(2));
  EXPECT_PETSC_ERROR(PCSetUp(Solver(wide, amg).preconditioner()), PETSC_ERR_ARG_SIZ, "square matrix");
  EXPECT_PETSC_ERROR(PCFusedAMGSetDegree(Solver(mat, "-pc_type none").preconditioner(), 2), PETSC_ERR_ARG_NOTSAMETYPE,
                     "of type fusedamg");
}

TEST(MultigridInOtherScalars, SolvesInSingleAndRefusesComplex) {
  if (PetscDefined(USE_COMPLEX)) {
    Owned<PC, PCDestroy> preconditioner;
    call(PCCreate(PETSC_COMM_WORLD, preconditioner.out()));
    EXPECT_PETSC_ERROR(PCSetType(preconditioner, PCFUSEDAMG), PETSC_ERR_SUP, "real scalars");
    return;
  }
  const Solver solver(Diffusion{box}.make(), concat(cg, amg, "-ksp_rtol 1e-4"));
  solver.solve();
  EXPECT_GT(solver.outcome().reason, 0);
  EXPECT_LE(solver.outcome().iterations, 8);
}

}  // namespace

}  // namespace conformance
