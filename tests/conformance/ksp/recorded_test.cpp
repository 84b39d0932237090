// The preconditioners that a fused solver records, and the waits that a solve makes.
#include "conformance/support/solving.hpp"

#include <cstring>

namespace conformance {
namespace {

using testing::HasSubstr;

constexpr PetscInt n = 400;

constexpr const char* no_graphs = "Graphs need one rank, our own products, and no twins";

bool has_graphs() {
  return world_size() == 1 && context().options.spmv != SpmvRequest::cusparse && !context().options.device.verify;
}

OwnedMat make(const char* type, bool singular) {
  OwnedMat mat = make_mat(type, uneven(n), uneven(n), stencil(20), Symmetry::symmetric);
  if (!singular) return mat;
  const OwnedVec sums = vecs_for(mat).first;
  call(MatGetRowSum(mat, sums));
  call(VecScale(sums, -1));
  call(MatDiagonalSet(mat, sums, ADD_VALUES));
  Owned<MatNullSpace, MatNullSpaceDestroy> constants;
  call(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  call(MatSetNullSpace(mat, constants));
  return mat;
}

class Recorded : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!has_graphs()) GTEST_SKIP() << no_graphs;
  }
};

INSTANTIATE_TEST_SUITE_P(
    Preconditioners, Recorded,
    testing::Values("ilu", "icc", "ilu -pc_factor_levels 1 -pc_factor_mat_ordering_type rcm",
                    "icc -pc_factor_mat_ordering_type multicolor", "sor",
                    "sor -pc_sor_omega 1.2 -pc_sor_its 2 -pc_sor_diagonal_shift 0.1",
                    "bjacobi -pc_bjacobi_local_blocks 3", "bjacobi -pc_bjacobi_local_blocks 2 -sub_pc_type lu",
                    "bjacobi -pc_bjacobi_local_blocks 2 -sub_pc_type jacobi",
                    "ksp -ksp_ksp_type chebyshev -ksp_ksp_max_it 3 -ksp_ksp_norm_type none -ksp_pc_type sor "
                    "-ksp_ksp_chebyshev_eigenvalues 0.1,1.1",
                    "bjacobi -pc_bjacobi_local_blocks 2 -sub_ksp_type chebyshev -sub_ksp_max_it 2 -sub_ksp_norm_type "
                    "none -sub_pc_type jacobi -sub_ksp_chebyshev_esteig 0,0.1,0,1.1"));

TEST_P(Recorded, FollowsAijThroughNewValuesWithOneRecording) {
  for (const auto& [method, singular] :
       {std::pair("cg", false), {"cg", true}, {"bcgs", false}, {"gmres -ksp_pc_side right", false}}) {
    SCOPED_TRACE(concat(method, singular ? ", singular" : ""));
    const OwnedMat mat = make(MATAIJCUDAMANAGED, singular);
    const OwnedMat reference_mat = make(MATAIJ, singular);
    const Solver solver(mat, concat("-ksp_type fused", method, " -pc_type ", GetParam()));
    const Solver reference(reference_mat, concat("-ksp_type ", method, " -pc_type ", GetParam()));
    const auto step = [singular = singular](Mat each, const Solver& with) {
      call(MatScale(each, 1.5));
      if (singular) call(MatMult(each, vecs_for(each).first, with.b));
      with.solve();
    };
    for (int k = 0; k < 3; ++k) {
      step(reference_mat, reference);
      const Counters::Count graphs = counters().graphs;
      step(mat, solver);
      EXPECT_TRUE(agree(solver.outcome(), reference.outcome()));
      // Chebyshev's set-up makes new work vectors, and GMRES may need one more stretch.
      const bool may_record = k == 0 || std::strstr(GetParam(), "chebyshev") || method[0] == 'g';
      EXPECT_TRUE(may_record || counters().graphs == graphs);
    }
    EXPECT_GT(reference.outcome().reason, 0);
    EXPECT_THAT(solver.view(), HasSubstr("fused: graphs on the device"));
  }
}

TEST(RecordedPreconditioners, IncludeMultigrid) {
  if (!has_graphs() || PetscDefined(USE_COMPLEX)) GTEST_SKIP() << no_graphs << ", and this real scalars";
  const OwnedMat mat = make(MATAIJCUDAMANAGED, false);
  for (const char* method : {"cg", "bcgs", "gmres"}) {
    const Solver solver(mat, concat("-pc_type fusedamg -ksp_type fused", method));
    const Solver reference(mat, concat("-pc_type fusedamg -ksp_type ", method));
    solver.solve();
    reference.solve();
    EXPECT_TRUE(agree(solver.outcome(), reference.outcome())) << method;
    EXPECT_THAT(solver.view(), HasSubstr("fused: graphs on the device"));
  }
}

TEST(RecordedPreconditioners, FollowNewSettingsAndTransposes) {
  if (world_size() > 1) GTEST_SKIP() << "Graphs need one rank";
  const auto run = [](const char* type, const char* prefix) {
    const OwnedMat mat = make_mat(type, n, n, scattered(4));
    const Solver solver(mat, concat("-ksp_type ", prefix, "gmres -ksp_max_it 3 -pc_type sor"));
    Values history;
    const auto solve = [&](bool transposed) {
      solver.solve(transposed);
      for (const PetscScalar norm : solver.outcome().history) history.push_back(norm);
    };
    solve(false);
    call(PCSORSetOmega(solver.preconditioner(), 1.4));
    solve(false);
    call(PCSORSetSymmetric(solver.preconditioner(), SOR_FORWARD_SWEEP));
    solve(false);
    call(PCSetType(solver.preconditioner(), PCILU));
    for (const bool transposed : {false, true, false}) solve(transposed);
    return history;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, "fused"), run(MATAIJ, ""), 1000));
}

TEST(RecordedPreconditioners, LeaveAnInnerSolverThatIsWatchedOrTests) {
  if (!has_graphs()) GTEST_SKIP() << no_graphs;
  const OwnedMat mat = make(MATAIJCUDAMANAGED, false);
  for (const char* inner : {"-sub_ksp_monitor ascii:/dev/null",
                            "-sub_ksp_type chebyshev -sub_ksp_norm_type preconditioned", "-sub_ksp_type cg"}) {
    const Solver solver(mat, concat("-ksp_type fusedgmres -ksp_max_it 2 -pc_type bjacobi ", inner));
    solver.solve();
    EXPECT_THAT(solver.view(), HasSubstr("steered by the host, because an inner ")) << inner;
  }
}

TEST(FusedChebyshev, SmoothsWithSorAndANullSpace) {
  for (const char* guess : {"", "-ksp_initial_guess_nonzero"}) {
    const auto run = [&](const char* type, const char* prefix) {
      const OwnedMat mat = make(type, true);
      const Solver solver(
          mat, concat("-ksp_type ", prefix,
                      "chebyshev -ksp_max_it 4 -ksp_norm_type none -pc_type sor -ksp_chebyshev_eigenvalues 0.1,1.1 ",
                      guess));
      solver.solve();
      if (*prefix && has_graphs()) EXPECT_THAT(solver.view(), HasSubstr("launches that the host does not wait for"));
      return values_of(solver.x);
    };
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, "fused"), run(MATAIJ, ""), 100)) << guess;
  }
}

TEST(Waits, AreOneForEachHaloAndEachGroupOfSums) {
  if (context().options.device.verify) GTEST_SKIP() << "Each twin waits";
  const OwnedMat mat = make(MATAIJCUDAMANAGED, false);
  for (const auto& [options, most] : {std::pair("-ksp_type fusedcg -pc_type bjacobi", 3),
                                      {"-ksp_type cg -pc_type sor", 4},
                                      {"-ksp_type fusedbcgs -pc_type jacobi", 5},
                                      {"-ksp_type fusedgmres -pc_type bjacobi", 3}}) {
    const Solver solver(mat, concat(options, " -ksp_rtol 0 -ksp_max_it 8"));
    solver.solve();
    const Activity activity;
    solver.solve();
    EXPECT_LE(activity.waits(), static_cast<Counters::Count>(8 * most + 6)) << options;
  }
}

TEST(Waits, AreMadeBeforeTheUsersCodeInAnInnerSolve) {
  if (!device().platform.limited()) GTEST_SKIP() << "Only class L closes the user's arrays while a kernel is pending";
  const OwnedMat mat = make(MATAIJCUDAMANAGED, false);
  const Solver solver(mat, "-ksp_type fusedcg -pc_type bjacobi -sub_pc_type shell");
  KSP* blocks = nullptr;
  PC inner = nullptr;
  call(KSPSetUp(solver.ksp));
  call(PCBJacobiGetSubKSP(solver.preconditioner(), nullptr, nullptr, &blocks));
  call(KSPGetPC(blocks[0], &inner));
  call(PCSetType(inner, PCSHELL));
  call(PCShellSetApply(inner, [](PC, Vec x, Vec y) {
    EXPECT_EQ(device().queue.latest(), Queue::Latest::finished);
    return VecCopy(x, y);
  }));
  solver.solve();
  EXPECT_GT(solver.outcome().reason, 0);
  EXPECT_EQ(device().queue.latest(), Queue::Latest::finished);
}

}  // namespace

}  // namespace conformance
