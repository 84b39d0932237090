// -cudamanaged_methods fastest: fusedamg in the place of the multigrid that the program names.
#include "conformance/support/diffusion.hpp"
#include "exec/sharing.hpp"
#include "exec/solve_log.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string switched = "-cudamanaged -cudamanaged_merge_ranks auto -cudamanaged_min_rows 0 ";
const std::string fastest = switched + "-cudamanaged_methods fastest ";

class Fastest : public testing::Test {
 protected:
  void SetUp() override {
    if (PetscDefined(USE_COMPLEX) || PetscDefined(USE_REAL_SINGLE) || Sharing::of_this_rank().sharers < world_size())
      GTEST_SKIP() << "Needs real scalars in double precision, and one GPU";
    solve_log() = {};
  }

  /// What the report says since the previous call, on all ranks.
  static std::string changes() {
    std::array<char, 400> text{};
    testing::PrintToString(std::exchange(solve_log().methods, {})).copy(text.data(), text.size() - 1);
    call_mpi(MPI_Bcast(text.data(), text.size(), MPI_CHAR, 0, PETSC_COMM_WORLD));
    return text.data();
  }

  /// Of the type that the switch would give it.
  static OwnedMat make(const Diffusion& problem) { return problem.make(world_size() > 1 ? MATAIJ : MATAIJCUDAMANAGED); }

  static PetscReal true_residual(Mat mat, const Solver& solver) {
    const OwnedVec residual = duplicate(solver.b);
    call(MatResidual(mat, solver.b, solver.x, residual));
    return norm_of(residual, NORM_2) / norm_of(solver.b, NORM_2);
  }

  /// Solves as the named method does, and returns what changed.
  static std::string expect_named_outcome(Mat mat, const std::string& options) {
    const Solver named(mat, options);
    const Solver solver(mat, fastest + options);
    for (int step = 0; step < 2; ++step) {
      named.solve();
      solver.solve();
      EXPECT_TRUE(agree(solver.outcome(), named.outcome())) << options;
    }
    return changes();
  }

  const Diffusion box{{12, 12, 12}};
};

TEST_F(Fastest, ReplacesEachMultigridAndMeetsTheTrueTolerance) {
  const OwnedMat mat = make({{12, 12, 12}, [](const Diffusion::Cell& cell) { return cell[0] < 6 ? 1 : 1e4; }});
  for (const char* type : {PCGAMG, PCHYPRE}) {
    if (type == std::string(PCHYPRE) && !PetscDefined(HAVE_HYPRE)) continue;
    for (const char* method : {"cg", "gmres", "cg -ksp_view_singularvalues ascii:/dev/null", "bcgsl"}) {
      const Solver solver(mat, concat(fastest, "-ksp_rtol 1e-6 -pc_type ", type, " -ksp_type ", method));
      for (int step = 0; step < 2; ++step) {
        call(MatScale(mat, 1.1));
        solver.solve();
        EXPECT_EQ(solver.outcome().reason, KSP_CONVERGED_RTOL);
        EXPECT_LT(true_residual(mat, solver), 5e-6) << method;
      }
      EXPECT_THAT(solver.view(), HasSubstr(concat("type: ", type, "\n    replaced by fusedamg")));
      EXPECT_EQ(changes(), concat("{ (\"", type, " replaced by fusedamg\", 1) }"));
    }
  }
  EXPECT_EQ(solve_log().on_cpu, 0U);
}

TEST_F(Fastest, ReachesAnyDepthAndLeavesNoOptionUnused) {
  const OwnedMat mat = make(box);
  for (const char* options : {"-pc_type ksp -ksp_ksp_type preonly -ksp_pc_type gamg",
                              "-pc_type composite -pc_composite_pcs jacobi,gamg -pc_composite_type multiplicative"}) {
    const Solver solver(mat, fastest + options);
    solver.solve();
    EXPECT_LT(true_residual(mat, solver), 1e-7);
    EXPECT_THAT(changes(), testing::AllOf(HasSubstr("replaced"), Not(HasSubstr("took over"))));
  }
  const Solver solver(mat, fastest + "-pc_type gamg");
  const ScopedOptions scope(fastest + "-mg_levels_ksp_max_it 3");
  PetscBool is_used = PETSC_FALSE;
  call(KSPSetUp(solver.ksp));
  call(PetscOptionsUsed(nullptr, "mg_levels_ksp_max_it", &is_used));
  EXPECT_TRUE(is_used);
}

TEST_F(Fastest, TheNamedMethodFinishesWhatFusedAmgCannot) {
  EXPECT_THAT(expect_named_outcome(make(box), "-pc_type gamg -ksp_type preonly"), HasSubstr("no tolerance"));
  EXPECT_THAT(expect_named_outcome(make(box), "-pc_type gamg -ksp_max_it 2"), HasSubstr("ended with DIVERGED_ITS"));

  const OwnedMat mat = make(box);
  if (world_rank() == 0) call(MatSetValue(mat, 5, 5, 0, INSERT_VALUES));
  assemble(mat);
  EXPECT_THAT(expect_named_outcome(mat, "-pc_type gamg -mg_levels_pc_type jacobi"),
              HasSubstr("the set-up of fusedamg failed"));
}

TEST_F(Fastest, AStalledSolveGoesBackLongBeforeItsLimit) {
  const OwnedMat mat = make({{8, 8, 8}});
  call(MatShift(mat, -3.1));
  // The named method smooths by a direct solve.
  const std::string options =
      "-pc_type gamg -ksp_gmres_restart 2 -ksp_error_if_not_converged -mg_levels_ksp_type richardson ";
  const Solver solver(mat, fastest + options + "-mg_levels_pc_type redundant");
  const Activity activity;
  solver.solve();
  EXPECT_LT(true_residual(mat, solver), 1e-6);
  EXPECT_THAT(changes(), HasSubstr("took over again, because the solve ended with DIVERGED_"));
  EXPECT_LT(activity.launches(), 20'000U);
}

TEST_F(Fastest, AProgramThatUsesTheLevelsGetsThem) {
  const Solver solver(make(box), fastest + "-pc_type gamg");
  solver.solve();
  PetscInt levels = 0;
  KSP smoother = nullptr;
  call(PCMGGetLevels(solver.preconditioner(), &levels));
  EXPECT_GT(levels, 1);
  EXPECT_THAT(changes(), Not(HasSubstr("took over")));
  call(PCMGGetSmoother(solver.preconditioner(), levels - 1, &smoother));
  EXPECT_NE(smoother, nullptr);
  EXPECT_THAT(changes(), HasSubstr("the program uses its levels"));
}

TEST_F(Fastest, KeepsTheMethodUnlessAskedAndThenAdvises) {
  Solver(make(box), switched + "-pc_type gamg").solve();
  EXPECT_EQ(changes(), "{}");
  EXPECT_THAT(solve_log().advice, testing::Contains(HasSubstr("--fastest")));
  if (!PetscDefined(HAVE_HYPRE)) return;
  for (const char* options :
       {"-pc_hypre_boomeramg_restriction_type 1 -pc_hypre_boomeramg_prerelax A -pc_hypre_boomeramg_postrelax F",
        "-pc_hypre_type parasails"}) {
    Solver(box.make(MATAIJ), concat(fastest, "-ksp_max_it 2 -pc_type hypre ", options)).solve();
    EXPECT_EQ(changes(), "{}");
  }
}

}  // namespace
}  // namespace conformance
