// KSPMatSolve() and PCMatApply(), against the same for each column on PETSc's types.
#include <petsc/private/matimpl.h>

#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;

bool takes_columns_together() {
  return world_size() == 1 && context().options.spmv != SpmvRequest::cusparse && !context().options.device.verify;
}

/// Columns that take very different numbers of iterations: one is zero, and one is the image of a constant.
struct Problem {
  Problem(bool is_ours, const std::string& options, PetscInt columns, PetscInt block = 1)
      : matrix(block > 1
                   ? make_blocked(is_ours ? MATBAIJCUDAMANAGED : MATBAIJ, block, uneven(30), uneven(30), stencil(6))
                   : make_mat(is_ours ? MATAIJCUDAMANAGED : MATAIJ, uneven(150), uneven(150), stencil(15),
                              Symmetry::symmetric)),
        b(make_dense(is_ours ? MATDENSECUDAMANAGED : MATDENSE, matrix->rmap->n, columns, 1, 3)),
        x(make_dense(is_ours ? MATDENSECUDAMANAGED : MATDENSE, matrix->rmap->n, columns, 2, 1)),
        settings(concat("-ksp_rtol ", PETSC_SQRT_MACHINE_EPSILON, " ", options)) {
    const OwnedVec ones = vecs_for(matrix).first;
    call(VecSet(ones, 1));
    for (PetscInt k = 0; k < 2; ++k) {
      Vec column = nullptr;
      call(MatDenseGetColumnVecWrite(b, k, &column));
      call(k == 0 ? MatMult(matrix, ones, column) : VecSet(column, 0));
      call(MatDenseRestoreColumnVecWrite(b, k, &column));
    }
    const ScopedOptions scope(settings);
    call(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
    call(KSPSetOperators(ksp, matrix, matrix));
    call(KSPSetFromOptions(ksp));
  }

  Values solve(bool transposed = false) const {
    const ScopedOptions scope(settings);
    call((transposed ? KSPMatSolveTranspose : KSPMatSolve)(ksp, b, x));
    return columns_of(x);
  }

  std::string view() const {
    const ScratchFile file;
    call(KSPView(ksp, file.open_text()));
    return file.contents();
  }

  PetscInt total_iterations() const {
    PetscInt total = 0;
    call(KSPGetTotalIterations(ksp, &total));
    return total;
  }

  OwnedMat matrix, b, x;
  std::string settings;
  OwnedKSP ksp;
};

const double solver_slack = 100 * std::pow(PETSC_MACHINE_EPSILON, -1.0 / 6);

class ColumnsOf : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(ManyColumns, ColumnsOf,
                         testing::Values("cg", "cg -ksp_norm_type natural -ksp_initial_guess_nonzero", "bcgs",
                                         "bcgs -ksp_pc_side right",
                                         "gmres -ksp_gmres_restart 7 -ksp_initial_guess_nonzero",
                                         "gmres -ksp_pc_side right"));

TEST_P(ColumnsOf, EachStopsAtItsOwnTest) {
  constexpr PetscInt columns = 5;
  for (const auto& [kind, block] : {std::pair("jacobi", 1),
                                    {"none", 1},
                                    {"bjacobi", 1},
                                    {"sor", 1},
                                    {"fusedamg", 1},
                                    {"pbjacobi", 3},
                                    {"bjacobi", 3}}) {
    if ((block > 1 && GetParam()[0] == 'c') || (PetscDefined(USE_COMPLEX) && kind[0] == 'f')) continue;
    SCOPED_TRACE(concat(kind, ", blocks of ", block));
    const Problem subject(true, concat("-ksp_type fused", GetParam(), " -pc_type ", kind), columns, block);
    const Problem reference(false, concat("-ksp_type ", GetParam(), " -pc_type ", kind), columns, block);
    EXPECT_TRUE(agree(subject.solve(), reference.solve(), solver_slack));
    EXPECT_NEAR(subject.total_iterations(), reference.total_iterations(), columns - 2);
    if (takes_columns_together()) EXPECT_THAT(subject.view(), HasSubstr("for 5 columns together"));
  }
}

TEST(ManyColumns, GoInBatchesAndTransposed) {
  for (const auto& [more, columns, last] :
       {std::tuple("", 35, "for 17"), {" -ksp_matsolve_batch_size 2", 3, "for 1"}}) {
    const Problem subject(true, concat("-ksp_type fusedbcgs -pc_type bjacobi", more), columns, 2);
    const Problem reference(false, "-ksp_type bcgs -pc_type bjacobi", columns, 2);
    for (const bool transposed : {false, true})
      EXPECT_TRUE(agree(subject.solve(transposed), reference.solve(transposed), solver_slack));
    if (takes_columns_together()) EXPECT_THAT(subject.view(), HasSubstr(last));
  }
}

TEST(ManyColumns, PrintTheReasonsThatPetscWould) {
  const auto run = [](bool is_ours) {
    const ScratchFile file;
    {
      const Problem problem(is_ours,
                            concat("-pc_type jacobi -ksp_rtol 1e-4 -ksp_type ", is_ours ? "fused" : "",
                                   "cg -ksp_converged_reason :", file.path()),
                            4);
      problem.solve();
    }
    return file.contents();
  };
  const std::string expected = run(false);
  EXPECT_THAT(expected, HasSubstr("iterations 0"));
  EXPECT_EQ(run(true), expected);
}

TEST(ManyColumns, ABadColumnSpoilsNoOtherAndIsReported) {
  if (!takes_columns_together()) GTEST_SKIP() << "One by one, only the last column's reason is kept";
  for (const char* method : {KSPFUSEDCG, KSPFUSEDBCGS, KSPFUSEDGMRES}) {
    const Problem problem(true, concat("-pc_type ilu -ksp_type ", method), 4);
    const Values expected = problem.solve();
    call(MatSetValue(problem.b, 3, 0, std::numeric_limits<PetscReal>::quiet_NaN(), INSERT_VALUES));
    assemble(problem.b);
    const Values actual = problem.solve();
    EXPECT_TRUE(agree({actual.begin() + 150, actual.end()}, Values{expected.begin() + 150, expected.end()})) << method;
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    call(KSPGetConvergedReason(problem.ksp, &reason));
    EXPECT_EQ(reason, KSP_DIVERGED_NANORINF) << method;
  }
  const Problem limited(true, "-pc_type none -ksp_type fusedcg -ksp_max_it 2 -ksp_error_if_not_converged", 3);
  EXPECT_PETSC_ERROR(KSPMatSolve(limited.ksp, limited.b, limited.x), PETSC_ERR_NOT_CONVERGED, "DIVERGED_ITS");
}

TEST(ManyColumns, AWarmSolveStaysOnTheDevice) {
  for (const char* method : {KSPFUSEDCG, KSPFUSEDBCGS, KSPCG}) {
    const Problem problem(true, concat("-pc_type jacobi -ksp_type ", method), 3);
    call(KSPMatSolve(problem.ksp, problem.b, problem.x));
    call(MatScale(problem.matrix, 2));
    const Counters::Count graphs = counters().graphs;
    const Activity activity;
    call(KSPMatSolve(problem.ksp, problem.b, problem.x));
    EXPECT_THAT(activity.host_operations(), testing::IsEmpty()) << method;
    if (world_size() == 1) EXPECT_TRUE(activity.stayed_on_device()) << method;
    EXPECT_EQ(counters().graphs, graphs) << method;
  }
}

TEST(ManyColumns, OfAHostTypeCrossOnceAndAMonitorSeesEach) {
  const Problem reference(false, "-ksp_type cg -pc_type jacobi", 3);
  const Values expected = reference.solve();
  for (const char* more : {"", " -ksp_monitor ascii:/dev/null"}) {
    const Problem subject(true, concat("-ksp_type fusedcg -pc_type jacobi", more), 3);
    call(MatZeroEntries(reference.x));
    call(KSPSetUp(subject.ksp));
    const Activity activity;
    call(KSPMatSolve(subject.ksp, reference.b, reference.x));
    EXPECT_EQ(activity.host_operations().count("VecAXPY"), 0U);
    EXPECT_TRUE(agree(columns_of(reference.x), expected, solver_slack));
    EXPECT_EQ(subject.view().find("columns together") != std::string::npos, takes_columns_together() && !*more);
  }
}

TEST(ManyColumns, ArePreconditionedOnTheDevice) {
  for (const auto& [kind, block] : {std::pair("jacobi", 1),
                                    {"bjacobi", 1},
                                    {"sor", 1},
                                    {"sor -pc_sor_its 2", 1},
                                    {"fusedamg", 1},
                                    {"pbjacobi", 3},
                                    {"bjacobi", 3},
                                    {"sor", 3}}) {
    if (PetscDefined(USE_COMPLEX) && kind[0] == 'f') continue;
    const auto run = [kind = kind, block = block](bool is_ours) {
      const Problem problem(is_ours, concat("-pc_type ", kind), 34, block);
      PC preconditioner = nullptr;
      call(KSPGetPC(problem.ksp, &preconditioner));
      call(KSPSetUp(problem.ksp));
      call(PCMatApply(preconditioner, problem.b, problem.x));
      const Activity activity;
      call(PCMatApply(preconditioner, problem.b, problem.x));
      if (is_ours && world_size() == 1) EXPECT_TRUE(activity.stayed_on_device()) << kind;
      return columns_of(problem.x);
    };
    EXPECT_TRUE(agree(run(true), run(false), 100)) << kind << ", blocks of " << block;
  }
}

}  // namespace

}  // namespace conformance
