// ILU, ICC and LU, against those of `aij`.
#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

OwnedMat local_matrix(const char* type, const Values& diagonal) {
  const auto size = static_cast<PetscInt>(diagonal.size());
  OwnedMat mat = make_mat(type, size, size, stencil(size), Symmetry::symmetric);
  call(MatDiagonalSet(mat, make_vec(VECSTANDARD, diagonal), INSERT_VALUES));
  return mat;
}

TEST(Factors, AreOursByDefaultAndTreatBadPivotsAsAijDoes) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  for (const std::size_t size : {5, 300}) {
    for (const char* options :
         {"-pc_type ilu", "-pc_type lu -pc_factor_mat_ordering_type natural", "-ksp_type gmres -pc_type icc",
          "-pc_type icc -pc_factor_shift_type none", "-pc_type ilu -pc_factor_shift_type positive_definite"}) {
      SCOPED_TRACE(concat(options, ", ", size, " rows"));
      const auto run = [&](const char* type, const char* expected_package) {
        Values diagonal(size, 3);
        diagonal[0] = 0;
        const OwnedMat mat = local_matrix(type, diagonal);
        const Solver solver(mat, options);
        solver.solve();
        PC preconditioner = nullptr;
        PCFailedReason failure = PC_NOERROR;
        MatSolverType package = nullptr;
        call(KSPGetPC(solver.ksp, &preconditioner));
        call(PCGetFailedReason(preconditioner, &failure));
        call(PCFactorGetMatSolverType(preconditioner, &package));
        EXPECT_STREQ(package, expected_package);
        const Outcome bad = solver.outcome();
        call(MatShift(mat, 3));
        solver.solve();
        return std::tuple(failure, bad, solver.outcome());
      };
      const auto [our_failure, our_bad, our_good] = run(MATAIJCUDAMANAGED, MATSOLVERCUDAMANAGED);
      const auto [failure, bad, good] = run(MATAIJ, MATSOLVERPETSC);
      EXPECT_EQ(our_failure, failure);
      EXPECT_TRUE(agree(our_bad, bad));
      EXPECT_TRUE(agree(our_good, good));
    }
  }
}

TEST(Factors, ShiftAsAijsDoWithoutTheHost) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  for (const char* kind : {"ilu", "icc", "ilu -pc_factor_levels 1", "lu"}) {
    for (const char* shift : {"nonzero -pc_factor_zeropivot 0.3 -pc_factor_shift_amount 0.01", "positive_definite",
                              "inblocks -pc_factor_zeropivot 0.3 -pc_factor_shift_amount 2"}) {
      const auto run = [&](const char* type) {
        const OwnedMat mat = make_mat(type, 400, 400, stencil(20), Symmetry::symmetric);
        for (const PetscInt row : {0, 399}) call(MatSetValue(mat, row, row, row == 0 ? 0 : -0.25, INSERT_VALUES));
        assemble(mat);
        const Solver solver(mat, concat("-ksp_type preonly -pc_factor_mat_ordering_type natural -pc_type ", kind,
                                        " -pc_factor_shift_type ", shift));
        const Activity activity;
        solver.solve();
        EXPECT_EQ(activity.host_operations().count("numeric factorisation"), 0U);
        return values_of(solver.x);
      };
      EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ), 100)) << kind << ", " << shift;
    }
  }
}

TEST(Factors, HonourEveryOptionAsAijsDo) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  for (const std::string kind : {"ilu", "lu", "icc", "cholesky"}) {
    for (const std::string option :
         {"nonzeros_along_diagonal", "nonzeros_along_diagonal 0.6", "diagonal_fill", "in_place", "levels 2", "fill 3",
          "reuse_ordering", "reuse_fill", "pivot_in_blocks 0", "column_pivot 0.5", "drop_tolerance 0.01,0.1,20",
          "mat_ordering_type rcm", "mat_ordering_type qmd", "mat_factor_on_host", "mat_solve_on_host",
          "zeropivot 0.7"}) {
      const auto run = [&](const char* type) {
        const OwnedMat mat = make_mat(type, 400, 400, stencil(20), Symmetry::symmetric);
        const bool reorders = option.rfind("nonzeros", 0) == 0 && kind.back() == 'u';
        for (const PetscInt row : {0, 40}) call(MatSetValue(mat, row, row, reorders ? 0 : 3, INSERT_VALUES));
        assemble(mat);
        const ErrorCatcher catcher;
        const ScopedOptions scope(concat("-pc_type ", kind, " -pc_factor_", option));
        const auto [x, b] = vecs_for(mat);
        Owned<PC, PCDestroy> factor;
        call(PCCreate(PETSC_COMM_SELF, factor.out()));
        call(PCSetOperators(factor, mat, mat));
        call(PCSetFromOptions(factor));
        const PetscErrorCode code = PCApply(factor, b, x);
        return std::pair(code, code == PETSC_SUCCESS ? values_of(x) : Values());
      };
      const auto [our_code, ours] = run(MATAIJCUDAMANAGED);
      const auto [code, expected] = run(MATAIJ);
      EXPECT_EQ(our_code, code) << kind << ", " << option;
      EXPECT_TRUE(agree(ours, expected, 100)) << kind << ", " << option;
    }
  }
}

TEST(Factors, AZeroPivotIsNamedAsAijNamesIt) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  const auto run = [](const char* type) {
    const OwnedMat mat = make_mat(type, 9, 9, scattered(0));
    call(MatSetValue(mat, 4, 4, 0, INSERT_VALUES));
    assemble(mat);
    const Solver solver(mat, "-pc_type ilu -ksp_error_if_not_converged");
    const ErrorCatcher catcher;
    EXPECT_EQ(KSPSetUp(solver.ksp), PETSC_ERR_MAT_LU_ZRPVT);
    EXPECT_THAT(catcher.message, testing::HasSubstr("Zero pivot row 4 value 0"));
  };
  run(MATAIJCUDAMANAGED);
  run(MATAIJ);
}

TEST(Factors, AShiftThatCanNeverHelpIsAFailureAndNoHang) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  const OwnedMat mat = local_matrix(MATAIJCUDAMANAGED, {0, 3, 3});
  const Solver solver(mat, "-pc_type ilu -pc_factor_shift_type nonzero -pc_factor_shift_amount 0");
  solver.solve();
  EXPECT_EQ(solver.outcome().reason, KSP_DIVERGED_PC_FAILED);
}

TEST(Factors, SetUpWithNoFillBringsOnlyCountsToTheHost) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 4000, 4000, cube(16), Symmetry::symmetric);
  Solver(mat, "-pc_type ilu").solve();  // Sends the matrix.
  for (const char* kind : {"ilu", "icc"}) {
    const Solver solver(mat, concat("-pc_type ", kind));
    const Counters::Count copied = counters().copied();
    const Activity activity;
    call(KSPSetUp(solver.ksp));
    EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
    EXPECT_LT(counters().copied() - copied, 1000U);
  }
}

TEST(Factors, ApplyExactlyAsAijsDo) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  for (const char* kind : {"ilu", "icc", "lu"}) {
    for (const char* more : {"", "-pc_factor_levels 2", "-pc_factor_levels 1 -pc_factor_mat_ordering_type rcm"}) {
      for (const PetscInt size : {1, 70, 500}) {
        const bool symmetric = std::string_view(kind) == "icc";
        const auto run = [&](const char* type) {
          const OwnedMat mat = make_mat(type, size, size, symmetric ? stencil(9) : scattered(2),
                                        symmetric ? Symmetry::symmetric : Symmetry::none);
          const Solver solver(mat, concat("-ksp_type preonly -pc_type ", kind, " ", more));
          solver.solve();
          Values all = values_of(solver.x);
          PC preconditioner = nullptr;
          call(KSPGetPC(solver.ksp, &preconditioner));
          for (const auto apply : {PCApplyTranspose, PCApplySymmetricLeft, PCApplySymmetricRight}) {
            if (apply != PCApplyTranspose && !symmetric) continue;
            call(apply(preconditioner, solver.b, solver.x));
            for (const PetscScalar value : values_of(solver.x)) all.push_back(value);
          }
          return all;
        };
        EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << kind << " " << more << ", " << size << " rows";
      }
    }
  }
}

TEST(Factors, SolveForManyColumnsAlsoInPlace) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 50, 50, scattered(4));
  const Solver solver(mat, "-ksp_type preonly -pc_type lu");
  solver.solve();
  PC preconditioner = nullptr;
  Mat factor = nullptr;
  call(KSPGetPC(solver.ksp, &preconditioner));
  call(PCFactorGetMatrix(preconditioner, &factor));
  OwnedMat x;
  OwnedMat b;
  call(MatCreateSeqDense(PETSC_COMM_SELF, 50, 3, nullptr, x.out()));
  call(MatSetRandom(x, nullptr));
  call(MatMatMult(mat, x, MAT_INITIAL_MATRIX, PETSC_DETERMINE, b.out()));
  call(MatMatSolve(factor, b, b));
  EXPECT_TRUE(agree(entries_of(b), entries_of(x)));
}

TEST(Factors, AMissingDiagonalIsAijsError) {
  if (world_size() > 1) GTEST_SKIP() << "Factors are of one block";
  const auto run = [](const char* type) {
    const OwnedMat mat = make_mat(type, 9, 9, [](PetscInt row, PetscInt, Indices& into) { into = {row - 1, row + 1}; });
    const Solver solver(mat, "-pc_type ilu");
    const ErrorCatcher catcher;
    const PetscErrorCode code = KSPSetUp(solver.ksp);
    return std::pair(code, catcher.message);
  };
  EXPECT_EQ(run(MATAIJCUDAMANAGED), run(MATAIJ));
  EXPECT_NE(run(MATAIJ).first, PETSC_SUCCESS);
}

}  // namespace
}  // namespace conformance
