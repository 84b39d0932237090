// Complete factorisations through cuDSS, or on the simulator through its stand-in. -real_cudss PATH names the library.
#include <dlfcn.h>
#include <filesystem>

#include "conformance/support/diffusion.hpp"
#include "exec/sharing.hpp"
#include "exec/solve_log.hpp"
#include "solver/direct/host_threads.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string stand_in() { return std::filesystem::path(threading_layer()).replace_filename("libcudss_stand_in.so"); }

std::string library() {
  const char* real = nullptr;
  call(PetscOptionsFindPair(nullptr, nullptr, "-real_cudss", &real, nullptr));
  return real ? real : stand_in();
}

int analyses() { return reinterpret_cast<int (*)()>(dlsym(dlopen(stand_in().c_str(), RTLD_NOW), "count_analyses"))(); }

OwnedMat converted(const OwnedMat& mat, const char* type) {
  OwnedMat result;
  call(MatConvert(mat, type, MAT_INITIAL_MATRIX, result.out()));
  return result;
}

OwnedMat general(const char* type = MATAIJ) { return make_mat(type, uneven(150), uneven(150), stencil(11)); }

/// Symmetric, with eigenvalues of both signs.
OwnedMat indefinite() {
  OwnedMat mat = Diffusion{{6, 5, 4}}.make(MATAIJ);
  call(MatShift(mat, -2.9));
  call(MatSetOption(mat, MAT_SYMMETRIC, PETSC_TRUE));
  return mat;
}

class Direct : public testing::Test {
 protected:
  void SetUp() override {
    if (!PetscDefined(HAVE_MUMPS) || Sharing::of_this_rank().sharers < world_size())
      GTEST_SKIP() << "Needs MUMPS, and one GPU";
    solve_log() = {};
  }

  /// What the report says of the factorisations since the previous call, on all ranks.
  static std::string places() {
    std::array<char, 400> text{};
    testing::PrintToString(std::exchange(solve_log().factorisations, {})).copy(text.data(), text.size() - 1);
    call_mpi(MPI_Bcast(text.data(), text.size(), MPI_CHAR, 0, PETSC_COMM_WORLD));
    return text.data();
  }

  /// Solves twice, the second time with other values, with the switch and without.
  std::string compare(const std::function<OwnedMat()>& make, const std::string& options,
                      bool transposed = false) const {
    SCOPED_TRACE(options);
    const auto run = [&](const std::string& more) {
      const OwnedMat mat = make();
      const Solver solver(mat, more + options);
      solver.solve(transposed);
      const Outcome first = solver.outcome();
      if (first.reason < 0) return std::array{first, first};
      call(MatScale(mat, 1.5));
      solver.solve(transposed);
      return std::array{first, solver.outcome()};
    };
    const std::array expected = run("");
    const std::array actual = run(switched);
    for (const int step : {0, 1}) {
      EXPECT_EQ(actual[step].reason, expected[step].reason);
      if (expected[step].reason > 0) EXPECT_TRUE(agree(actual[step], expected[step])) << "step " << step;
    }
    return places();
  }

  static Mat factor_of(const Solver& solver) {
    Mat factor = nullptr;
    call(PCFactorGetMatrix(solver.preconditioner(), &factor));
    return factor;
  }

  bool has_stand_in() const { return switched.find("stand_in") != std::string::npos; }

  const std::string switched = concat(
      "-cudamanaged -cudamanaged_merge_ranks auto -cudamanaged_min_rows 0 -cudamanaged_cudss \"", library(), "\" ");
  const std::string by_mumps = "-ksp_type preonly -pc_type lu -pc_factor_mat_solver_type mumps ";
  const std::string taken = R"({ ("lu by cuDSS, in place of mumps", 2) })";
};

TEST_F(Direct, TakesThePlaceOfEachPackage) {
  for (const char* package :
       {MATSOLVERPETSC, MATSOLVERMUMPS, MATSOLVERSUPERLU, MATSOLVERSUPERLU_DIST, MATSOLVERUMFPACK, MATSOLVERCHOLMOD}) {
    for (const MatFactorType kind : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY}) {
      const auto make = [=] { return kind == MAT_FACTOR_LU ? general() : Diffusion{{6, 5, 4}}.make(MATAIJ); };
      PetscBool is_there = PETSC_FALSE;
      call(MatGetFactorAvailable(make(), package, kind, &is_there));
      const char* const type = kind == MAT_FACTOR_LU ? "lu" : "cholesky";
      if (!is_there ||
          (PetscDefined(USE_COMPLEX) && kind == MAT_FACTOR_CHOLESKY && package != std::string(MATSOLVERMUMPS)))
        continue;
      EXPECT_EQ(compare(make, concat("-ksp_type preonly -pc_type ", type, " -pc_factor_mat_solver_type ", package)),
                concat("{ (\"", type, " by cuDSS, in place of ", package, "\", 2) }"));
    }
  }
  EXPECT_EQ(solve_log().on_cpu, 0U);
}

TEST_F(Direct, TakesEachKindOfMatrix) {
  EXPECT_EQ(compare([] { return general(); }, by_mumps, true), taken);
  EXPECT_EQ(compare([] { return general(); }, by_mumps + "-ksp_type gmres"), taken);
  EXPECT_EQ(compare([] { return general(MATAIJCUDAMANAGED); }, by_mumps + "-ksp_type gmres"), taken);
  EXPECT_EQ(compare([] { return make_blocked(MATBAIJ, 3, uneven(40), uneven(40), stencil(5)); }, by_mumps), taken);
  for (const char* type : {MATAIJ, MATSBAIJ})
    EXPECT_THAT(compare([=] { return converted(indefinite(), type); }, by_mumps + "-pc_type cholesky"),
                HasSubstr("by cuDSS, in place of mumps\", 2"));
}

TEST_F(Direct, SolvesForManyColumnsAndShowsInTheView) {
  const auto run = [&](const std::string& options) {
    const Solver solver(general(), options + by_mumps);
    solver.solve();
    const OwnedMat b = make_dense(MATDENSE, uneven(150), 3);
    const OwnedMat x = make_dense(MATDENSE, uneven(150), 3);
    call(MatMatSolve(factor_of(solver), b, x));
    call(MatMatSolveTranspose(factor_of(solver), x, b));
    EXPECT_EQ(solver.view().find("by cuDSS") != std::string::npos, !options.empty());
    return columns_of(b);
  };
  EXPECT_TRUE(agree(run(switched), run(""), 100));
  EXPECT_THAT(places(), Not(HasSubstr("left to")));
}

TEST_F(Direct, OurSolverPivotsAtAnySize) {
  for (const char* type : {MATAIJ, MATAIJCUDAMANAGED}) {
    for (const char* fault : {"none", "wrong"}) {
      const Pattern pairs = [](PetscInt row, PetscInt, Indices& into) { into.push_back(row ^ 1); };
      const OwnedMat mat = make_mat(MATAIJ, 20, 20, pairs);
      OwnedVec zeros = std::get<0>(vecs_for(mat));
      call(VecSet(zeros, 0));
      call(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
      call(MatDiagonalSet(mat, zeros, INSERT_VALUES));
      const Solver expected(mat, by_mumps);
      const Solver solver(converted(mat, type),
                          concat(switched, by_mumps, "-cudamanaged 0 -cudamanaged_min_rows -1 ",
                                 "-pc_factor_mat_solver_type cudamanaged -sim_cudss_fault ", fault));
      expected.solve();
      solver.solve();
      EXPECT_TRUE(agree(solver.outcome(), expected.outcome()));
      const bool fails = has_stand_in() && fault == std::string("wrong");
      EXPECT_EQ(places().find("left to mumps") != std::string::npos, fails);
    }
  }
}

TEST_F(Direct, RefinesAnInexactFactorAndLeavesAWrongOne) {
  if (!has_stand_in()) GTEST_SKIP() << "Needs the stand-in";
  const auto backward_error = [&](const char* options) {
    const OwnedMat mat = general();
    const Solver solver(mat, switched + by_mumps + options);
    const OwnedVec residual = duplicate(solver.b);
    for (int step = 0; step < 2; ++step) {
      call(MatScale(mat, 2));
      solver.solve();
    }
    call(MatResidual(mat, solver.b, solver.x, residual));
    return norm_of(residual) / norm_of(solver.b) / PETSC_MACHINE_EPSILON;
  };
  EXPECT_LT(backward_error("-sim_cudss_fault inexact"), 1000);
  EXPECT_EQ(places(), taken);
  for (const char* method : {"preonly", "gmres", "lgmres"}) {
    EXPECT_LT(backward_error(concat("-sim_cudss_fault wrong -ksp_type ", method).c_str()), 1000);
    EXPECT_EQ(
        places(),
        R"({ ("lu by cuDSS, in place of mumps", 1), ("lu left to mumps, because refinement did not make a solve accurate", 1) })");
  }
  EXPECT_LT(backward_error("-sim_cudss_fault too_large"), 1000);
  EXPECT_EQ(places(), R"({ ("lu left to mumps, because the factors do not fit the GPU", 1) })");
}

TEST_F(Direct, FallsBackOnTheValuesThatWereFactored) {
  if (!has_stand_in()) GTEST_SKIP() << "Needs the stand-in";
  const auto run = [&](const std::string& options) {
    const OwnedMat mat = general();
    const Solver solver(mat, options + by_mumps + "-sim_cudss_fault wrong -ksp_reuse_preconditioner");
    const ScopedOptions scope(options + "-sim_cudss_fault wrong");
    call(KSPSetUp(solver.ksp));
    call(MatScale(mat, 3));
    solver.solve();
    return solver.outcome();
  };
  EXPECT_TRUE(agree(run(switched), run("")));
  EXPECT_THAT(places(), HasSubstr("left to mumps"));
}

TEST_F(Direct, ASingularMatrixEndsAsWithoutUs) {
  const auto closed = [] {
    Diffusion box{{5, 4, 3}};
    box.walls = Diffusion::Walls::closed;
    return box.make(MATAIJ);
  };
  const auto with_empty_row = [] {
    OwnedMat mat = general();
    const PetscInt row = 7;
    call(MatSetOption(mat, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
    call(MatZeroRows(mat, 1, &row, 0, nullptr, nullptr));
    return mat;
  };
  EXPECT_THAT(compare(with_empty_row, by_mumps), HasSubstr("left to mumps"));
  if (world_size() > 1) return;
  for (const char* options : {"-pc_type lu", "-pc_type cholesky", "-pc_type lu -pc_factor_zeropivot 1e-8"})
    EXPECT_THAT(compare(closed, concat("-ksp_type preonly ", options)),
                HasSubstr("left to petsc, because the matrix is singular"));
}

TEST_F(Direct, ReordersOnceForAPattern) {
  if (!has_stand_in()) GTEST_SKIP() << "Needs the stand-in";
  const int before = analyses();
  EXPECT_EQ(compare([] { return general(); }, by_mumps), taken);
  EXPECT_EQ(analyses() - before, world_rank() == 0 ? 1 : 0);
}

TEST_F(Direct, ServesSubdomainsCoarseLevelsAndSplits) {
  const auto box = [] { return Diffusion{{12, 6, 6}}.make(MATAIJ); };
  for (const char* options : {"-pc_type bjacobi -sub_pc_type lu -sub_pc_factor_mat_solver_type mumps",
                              "-pc_type asm -sub_pc_type cholesky -sub_pc_factor_mat_solver_type mumps",
                              "-pc_type redundant -redundant_pc_factor_mat_solver_type mumps",
                              "-pc_type gamg -pc_gamg_parallel_coarse_grid_solver -mg_coarse_pc_type lu "
                              "-mg_coarse_pc_factor_mat_solver_type mumps",
                              "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_pc_type lu "
                              "-fieldsplit_pc_factor_mat_solver_type mumps"}) {
    const bool splits = std::string(options).find("split") != std::string::npos;
    const auto make = [&] { return splits ? converted(make_blocked(MATBAIJ, 2, 40, 40, stencil(5)), MATAIJ) : box(); };
    solve_log() = {};
    const int before = has_stand_in() ? analyses() : 0;
    EXPECT_THAT(compare(make, options), Not(HasSubstr("left to")));
    if (world_size() > 1) EXPECT_EQ(solve_log().whole, 2U) << options << testing::PrintToString(solve_log().not_whole);
    if (has_stand_in()) EXPECT_EQ(analyses() > before, world_rank() == 0) << options;
    if (has_stand_in()) compare(make, concat(options, " -sim_cudss_fault wrong"));
  }
}

TEST_F(Direct, AFailedBlockIsReportedAsWithoutUs) {
  const auto make = [] {
    OwnedMat mat = general();
    const PetscInt row = 3;
    call(MatSetOption(mat, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
    call(MatZeroRows(mat, 1, &row, 0, nullptr, nullptr));
    return mat;
  };
  for (const char* package : {"petsc", "mumps"}) {
    const Solver solver(make(),
                        concat(switched, "-pc_type bjacobi -sub_pc_type lu -sub_pc_factor_mat_solver_type ", package));
    solver.solve();
    EXPECT_EQ(solver.outcome().reason, KSP_DIVERGED_PC_FAILED);
  }
}

TEST_F(Direct, KeepsTheOrderingThatWasAskedForUntilTheHostNeedsIt) {
  if (world_size() > 1 || !has_stand_in()) GTEST_SKIP() << "Needs one rank, and the stand-in";
  const auto fill = [&](const std::string& options) {
    const Solver solver(make_mat(MATAIJ, 10'500, 10'500, stencil(12)),
                        options + "-ksp_type preonly -pc_type lu -pc_factor_mat_ordering_type qmd");
    solver.solve();
    MatInfo info{};
    call(MatGetInfo(factor_of(solver), MAT_LOCAL, &info));
    return info.nz_used;
  };
  const double expected = fill("");
  EXPECT_NE(fill(switched), expected);
  EXPECT_EQ(fill(switched + "-sim_cudss_fault wrong "), expected);
  EXPECT_EQ(fill(switched + "-cudamanaged_cudss none "), expected);
}

TEST_F(Direct, LeavesSmallMatricesAndNamesABadLibrary) {
  EXPECT_EQ(compare([] { return general(); }, by_mumps + "-cudamanaged_min_rows -1"), "{}");
  EXPECT_THAT(compare([] { return general(); }, by_mumps + "-cudamanaged_cudss none"),
              HasSubstr("because -cudamanaged_cudss is none"));
  for (const auto& [options, message] :
       {std::pair(std::string("-cudamanaged_cudss /no/such/file"), "/no/such/file"),
        {"-cudamanaged_cudss \"" + stand_in() + "\" -sim_cudss_fault old", "is cuDSS 0.7, and version 1 is needed"}}) {
    const Solver solver(general(), switched + by_mumps);
    const ScopedOptions scope(switched + options);
    EXPECT_PETSC_ERROR(KSPSetUp(solver.ksp), PETSC_ERR_ARG_WRONG, message);
  }
}

#if defined(PETSC_HAVE_MUMPS)
TEST_F(Direct, MumpsRunsForWhatOnlyItHas) {
  const auto make = [] { return general(); };
  EXPECT_EQ(compare(make, by_mumps + "-mat_mumps_icntl_14 80 -mat_mumps_icntl_24 0"), taken);
  EXPECT_THAT(compare(make, by_mumps + "-mat_mumps_icntl_24 1"), HasSubstr("because ICNTL(24) is set"));
  EXPECT_THAT(compare(make, by_mumps + "-pc_factor_shift_type nonzero"), HasSubstr("because a shift is wanted"));

  const auto run = [&](const std::string& options) {
    const OwnedMat mat = indefinite();
    const Solver solver(mat, options + by_mumps + "-pc_type cholesky -mat_mumps_icntl_13 1");
    const ScopedOptions scope(options + "-mat_mumps_icntl_13 1");
    std::array<PetscInt, 4> counts{-1, -1, -1, -1};
    PetscReal determinant = 0;
    solver.solve();
    call(MatMumpsSetIcntl(factor_of(solver), 14, 50));
    call(MatMumpsGetInfog(factor_of(solver), 1, counts.data()));
    EXPECT_THAT(places(), Not(HasSubstr("left to")));
    call(MatMumpsSetIcntl(factor_of(solver), 24, 1));
    if (!PetscDefined(USE_COMPLEX)) call(MatGetInertia(factor_of(solver), &counts[1], &counts[2], &counts[3]));
    call(MatMumpsSetIcntl(factor_of(solver), 33, 1));
    call(MatScale(mat, 2));
    solver.solve();
    call(MatMumpsGetRinfog(factor_of(solver), 12, &determinant));
    Values all(counts.begin(), counts.end());
    all.push_back(determinant);
    places();
    return all;
  };
  EXPECT_TRUE(agree(run(switched), run(""), 100));
}

TEST_F(Direct, GivesMumpsFiguresToAllRanksOrToTheFirstAlone) {
  for (const bool is_alone : {false, true}) {
    const auto run = [&](const std::string& options) {
      const OwnedMat mat = indefinite();
      const Solver solver(mat, options + by_mumps + "-pc_type cholesky");
      PetscInt negative_pivots = 0;
      for (int step = 0; step < 2; ++step) {
        call(MatScale(mat, -1));
        solver.solve();
        PetscInt now = 0;
        if (!is_alone || world_rank() == 0) call(MatMumpsGetInfog(factor_of(solver), 12, &now));
        negative_pivots = 1000 * negative_pivots + now;
      }
      return negative_pivots;
    };
    EXPECT_EQ(run(switched), run(""));
    EXPECT_THAT(places(), HasSubstr("because the program reads its figures"));
  }
}
#endif

}  // namespace
}  // namespace conformance
