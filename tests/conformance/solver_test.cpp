// PETSc's own solvers and preconditioners, on our types.
#include "conformance/solving.hpp"

namespace conformance {
namespace {

OwnedMat grid(const char* type) { return make_mat(type, uneven(600), uneven(600), stencil(24), Symmetry::symmetric); }

class AnySolver : public testing::TestWithParam<const char*> {};

TEST_P(AnySolver, AgreesWithAijAlsoOnNewValues) {
  const auto run = [](const char* type) {
    const OwnedMat mat = grid(type);
    const Solver solver(mat, GetParam());
    solver.solve();
    const Outcome first = solver.outcome();
    call(MatShift(mat, 0.5));
    solver.solve();
    return std::array{first, solver.outcome()};
  };
  const auto expected = run(MATAIJ);
  const auto actual = run(MATAIJCUDAMANAGED);
  EXPECT_GT(expected[0].reason, 0);
  EXPECT_TRUE(agree(actual[0], expected[0]));
  EXPECT_TRUE(agree(actual[1], expected[1]));
}

const char* const configurations[] = {
    "",
    "-ksp_type cg -pc_type jacobi",
    "-ksp_type bcgs -pc_type jacobi -pc_jacobi_type rowl1",
    "-ksp_type bicg -pc_type jacobi -pc_jacobi_type rowmax",
    "-ksp_type pipecg -pc_type pbjacobi",
    "-ksp_type fgmres -pc_type sor",
    "-ksp_type minres -pc_type bjacobi -sub_pc_type icc",
    "-ksp_type bicg -pc_type bjacobi -sub_pc_factor_mat_ordering_type rcm",
    "-pc_type bjacobi -pc_bjacobi_local_blocks 2 -sub_pc_factor_levels 2",
    "-ksp_type cg -pc_type bjacobi -sub_pc_type icc -sub_pc_factor_levels 1 -sub_pc_factor_mat_ordering_type rcm",
    "-pc_type bjacobi -sub_pc_type cholesky",
    "-pc_type asm -sub_pc_type lu",
    "-pc_type asm -pc_asm_local_blocks 2",
    "-ksp_type preonly -pc_type redundant",
    "-pc_type fieldsplit -pc_fieldsplit_block_size 2",
    "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition selfp",
    "-ksp_type chebyshev -pc_type jacobi -ksp_chebyshev_esteig 0.9,0,0,1.1 -ksp_chebyshev_esteig_steps 40",
    "-ksp_type cg -pc_type gamg",
    "-ksp_type cg -pc_type gamg -pc_gamg_reuse_interpolation false -pc_gamg_aggressive_square_graph false",
#if !PetscDefined(USE_DEBUG)  // A debug PETSc can create it only once.
    "-pc_type gamg -pc_gamg_type classical",
#endif
};
INSTANTIATE_TEST_SUITE_P(Options, AnySolver, testing::ValuesIn(configurations));

class WarmSolve : public testing::TestWithParam<const char*> {};

TEST_P(WarmSolve, StaysOnTheDevice) {
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const Solver solver(mat, GetParam());
  solver.solve();
  solver.solve();
  const Activity activity;
  solver.solve();
  EXPECT_TRUE(activity.stayed_on_device());
  if (!device().sync_device) EXPECT_EQ(activity.device_waits(), 0U);
}

const char* const on_device[] = {
    "-ksp_type cg -pc_type jacobi",
    "-ksp_type bcgs -pc_type jacobi",
    "-ksp_type gmres -pc_type jacobi",
    "-ksp_type fusedcg -pc_type jacobi",
    "-ksp_type fusedbcgs -pc_type bjacobi",
    "-ksp_type cg -pc_type bjacobi -sub_pc_type icc -sub_pc_factor_levels 2",
    "-ksp_type bicg -pc_type asm -sub_pc_factor_mat_ordering_type rcm",
    "-pc_type fieldsplit -pc_fieldsplit_block_size 2",
    "-ksp_type chebyshev -pc_type jacobi -ksp_chebyshev_eigenvalues 0.02,2",
    "-ksp_type cg -pc_type gamg",
    "-ksp_type fusedcg -pc_type gamg -mg_levels_ksp_type fusedchebyshev",
};
INSTANTIATE_TEST_SUITE_P(Options, WarmSolve, testing::ValuesIn(on_device));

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
