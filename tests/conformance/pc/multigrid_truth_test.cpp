// What `fusedamg` lets a solver report must be true, with the default norm too, which measures through the cycle.
#include <petsc/private/matimpl.h>

#include "conformance/support/diffusion.hpp"

namespace conformance {
namespace {

using Cell = Diffusion::Cell;
using Walls = Diffusion::Walls;

class MultigridTruth : public testing::Test {
 protected:
  void SetUp() override {
    if (PetscDefined(USE_COMPLEX) || PetscDefined(USE_REAL_SINGLE))
      GTEST_SKIP() << "These need real scalars in double precision";
  }

  static constexpr const char* amg = " -pc_type fusedamg -pc_fusedamg_gather_rows 250 -ksp_max_it 100 ";

  /// Solves for a right-hand side that has a solution, and returns the error in that one.
  static PetscReal expect_true_convergence(Mat mat, const Solver& solver, PetscReal tolerance) {
    const OwnedVec exact = vecs_for(mat, 5).first;
    call(MatMult(mat, exact, solver.b));
    solver.solve();
    const OwnedVec residual = duplicate(solver.b);
    call(MatResidual(mat, solver.b, solver.x, residual));
    EXPECT_GT(solver.outcome().reason, 0) << KSPConvergedReasons[solver.outcome().reason];
    EXPECT_LT(norm_of(residual, NORM_2), 100 * tolerance * norm_of(solver.b, NORM_2));
    call(VecAXPY(solver.x, -1, exact));
    return norm_of(solver.x, NORM_2) / norm_of(exact, NORM_2);
  }
};

/// In [0, 1).
PetscReal noise_at(const Cell& cell, unsigned seed) {
  std::uint32_t bits = seed + 7919U * static_cast<unsigned>(cell[0] + 100 * (cell[1] + 100 * cell[2]));
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15U) * 2246822519U;
  return static_cast<PetscReal>(bits >> 8U) / (1U << 24U);
}

std::function<bool(const Cell&)> ball(const Cell& centre, PetscInt radius) {
  return [=](const Cell& cell) {
    return PetscSqr(cell[0] - centre[0]) + PetscSqr(cell[1] - centre[1]) + PetscSqr(cell[2] - centre[2]) <=
           radius * radius;
  };
}

TEST_F(MultigridTruth, HoldsOverSeededContrastsPocketsAndSingularCases) {
  PetscInt count = sim() ? 8 : 60;
  call(PetscOptionsGetInt(nullptr, nullptr, "-multigrid_cases", &count, nullptr));
  for (unsigned seed = 0; seed < static_cast<unsigned>(count); ++seed) {
    Random random(seed);
    const bool is_flat = random.one_in(2);
    const PetscInt side = is_flat ? 40 + random.below(30) : 12 + random.below(6);
    const auto some_ball = [&] {
      return ball({random.below(side), random.below(side), is_flat ? 0 : random.below(side)},
                  1 + random.below(side / 3));
    };
    const PetscReal contrast = std::pow(PetscReal(10), static_cast<PetscReal>(random.below(19) - 8));
    const auto in_ball = some_ball();
    const PetscInt shape = random.below(3);
    Diffusion problem{{side, side, is_flat ? 1 : side}};
    problem.coefficient = [&](const Cell& cell) {
      const bool differs = shape == 0 ? in_ball(cell) : shape == 1 && noise_at(cell, seed) < 0.3;
      return (differs ? contrast : 1) * (seed % 2 == 0 ? 1 : PetscReal(0.3) + noise_at(cell, seed + 1));
    };
    if (random.one_in(3)) problem.is_sealed = some_ball();
    if (random.one_in(2)) problem.walls = Walls::closed;
    const OwnedMat mat = problem.make();
    if (problem.is_sealed || random.one_in(2)) call(MatSetNullSpace(mat, nullptr));
    const char* const method = random.one_in(2) ? "gmres" : "cg";
    SCOPED_TRACE(concat("seed ", seed, ": ", method, ", contrast ", contrast, ", shape ", shape,
                        problem.is_sealed ? ", sealed" : "", problem.walls == Walls::closed ? ", closed" : "",
                        mat->nullsp ? ", null space" : ""));
    // The rounding of b leaves a singular system with no solution beyond this.
    const bool is_singular = problem.is_sealed || problem.walls == Walls::closed;
    const PetscReal tolerance = is_singular ? std::max<PetscReal>(1e-8, 1e-15 * contrast) : 1e-8;
    const Solver solver(mat, concat("-ksp_rtol ", tolerance, " -ksp_type ", method, amg));
    const PetscReal error = expect_true_convergence(mat, solver, tolerance);
    if (!is_singular) EXPECT_LT(error, 1e-4);
  }
}

TEST_F(MultigridTruth, FollowsABallOfHighContrastThroughAClosedBox) {
  const auto with_ball_at = [](PetscInt place) {
    const auto inside = ball({place, 30, 0}, 9);
    return Diffusion{{64, 64, 1}, [=](const Cell& cell) { return inside(cell) ? 1e8 : 1; }, {1, 1, 1}, 0, Walls::closed}
        .make();
  };
  const OwnedMat mat = with_ball_at(15);
  const Solver solver(mat, concat("-ksp_rtol 1e-5 -ksp_type fusedcg", amg));
  for (const PetscInt place : {15, 16, 40}) {
    call(MatCopy(with_ball_at(place), mat, SAME_NONZERO_PATTERN));
    expect_true_convergence(mat, solver, 1e-5);
    EXPECT_LE(solver.outcome().iterations, 14) << place;
  }
  EXPECT_THAT(solver.view(), testing::HasSubstr("rebuild: stale; builds so far: 3"));
}

TEST_F(MultigridTruth, KeepsItsAggregatesThroughMildChangesAndNoticesALongerStep) {
  const auto varied = [](unsigned seed) {
    return Diffusion{{40, 40, 1}, [=](const Cell& cell) { return 1 + noise_at(cell, seed); }}.make();
  };
  const OwnedMat mat = varied(0);
  call(MatShift(mat, 1e3));  // No row is coupled, so none has an aggregate.
  const Solver solver(mat, concat("-ksp_rtol 1e-8 -ksp_type fusedcg", amg));
  for (unsigned step = 0; step < 4; ++step) {
    expect_true_convergence(mat, solver, 1e-8);
    EXPECT_LE(solver.outcome().iterations, 16);
    call(MatCopy(varied(step), mat, SAME_NONZERO_PATTERN));
  }
  EXPECT_THAT(solver.view(), testing::HasSubstr("in single precision; rebuild: stale; builds so far: 2"));
}

}  // namespace
}  // namespace conformance
