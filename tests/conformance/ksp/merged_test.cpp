// Ranks that share a GPU solve from one of them, with the method of all.
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <numeric>
#include <regex>

#include "conformance/support/diffusion.hpp"
#include "conformance/support/trees.hpp"
#include "exec/sharing.hpp"
#include "exec/solve_log.hpp"
#include "exec/vec_state.hpp"
#include "gather/group.hpp"

namespace conformance {
namespace {

constexpr const char* merges = "-cudamanaged -cudamanaged_merge_ranks always ";

/// Whole, with the preconditioner only, and on the CPU.
using Counts = std::array<std::uint64_t, 3>;

Counts counts_during(const std::function<void()>& solves) {
  solve_log() = {};
  solves();
  return {solve_log().whole, solve_log().preconditioner_only, solve_log().on_cpu};
}

std::string reasons() { return testing::PrintToString(solve_log().not_whole); }

bool has_several_gpus() { return Sharing::of_this_rank().sharers < world_size(); }

class Merged : public testing::Test {
 protected:
  void SetUp() override {
    if (!Sharing::of_this_rank().is_shared || context().options.device.verify)
      GTEST_SKIP() << "Needs ranks that share a GPU, and no twins";
  }

  using Prepare = std::function<void(const Solver&)>;

  /// Solves twice, the second time with other values, with the switch and without.
  static Counts compare(const std::function<OwnedMat()>& make, const std::string& options,
                        const Prepare& prepare = nullptr, bool transposed = false) {
    SCOPED_TRACE(concat(options, transposed ? ", transposed" : ""));
    const auto run = [&](const char* more) {
      const OwnedMat mat = make();
      const Solver solver(mat, more + options);
      if (prepare) prepare(solver);
      solver.solve(transposed);
      const Outcome first = solver.outcome();
      if (first.reason == KSP_DIVERGED_PC_FAILED) return std::array{first, first};
      call(MatScale(mat, 1.25));
      solver.solve(transposed);
      return std::array{first, solver.outcome()};
    };
    const std::array expected = run("");
    return counts_during([&] {
      const std::array actual = run(merges);
      for (const int step : {0, 1}) {
        if (expected[step].reason == KSP_DIVERGED_PC_FAILED) {
          EXPECT_EQ(actual[step].reason, KSP_DIVERGED_PC_FAILED);
        } else {
          EXPECT_TRUE(same_history(actual[step], expected[step])) << "step " << step;
        }
      }
    });
  }

  static OwnedMat plain() { return make_mat(MATAIJ, uneven(200), uneven(200), stencil(17), Symmetry::symmetric); }

  static constexpr Counts whole{2, 0, 0}, preconditioner_only{0, 2, 0}, on_cpu{0, 0, 2};
};

TEST_F(Merged, RandomTreesFollowPetscsHistories) {
  PetscInt first = 0;
  PetscInt count = 30;
  call(PetscOptionsGetInt(nullptr, nullptr, "-first_tree", &first, nullptr));
  call(PetscOptionsGetInt(nullptr, nullptr, "-trees", &count, nullptr));
  for (PetscInt seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    const Tree tree = random_tree(seed, true);
    const Counts counts = compare([&] { return matrix_for(tree, MATAIJ); },
                                  concat("-ksp_type ", tree.method, tree.options), nullptr, tree.is_transposed);
    const bool has_inner_sums = std::regex_search(tree.options, std::regex("_ksp_type (cg|f?gmres)"));
    if (!has_several_gpus() || !has_inner_sums) EXPECT_EQ(counts[1] + counts[2], 0U) << tree.options << reasons();
  }
}

TEST_F(Merged, ARankMayHaveNoRowsEvenTheLeader) {
  for (const int empty : {0, 1}) {
    const PetscInt rows = world_rank() == empty ? 0 : 90 + 40 * world_rank();
    for (const char* type : {"bjacobi", "asm", "sor", "gamg", "redundant", "jacobi"})
      EXPECT_EQ(
          compare([=] { return make_mat(MATAIJ, rows, rows, stencil(9)); }, concat("-ksp_max_it 6 -pc_type ", type)),
          whole)
          << reasons();
  }
}

TEST_F(Merged, TheRanksHaveTheFactorsOfTheLatestSolve) {
  // The matrix changes once more after the solve, and the old factors are then applied on the host.
  const auto applied = [](const std::string& options) {
    const OwnedMat mat = plain();
    const Solver solver(mat, options);
    for (int step = 0; step < 3; ++step) {
      solver.solve();
      call(MatScale(mat, 1.25));
    }
    call(PCSetReusePreconditioner(solver.preconditioner(), PETSC_TRUE));
    call(PCApply(solver.preconditioner(), solver.b, solver.x));
    const Values on_host = values_of(solver.x);
    solver.solve();
    return std::pair(on_host, solver.outcome());
  };
  for (const char* options : {"-pc_type bjacobi", "-pc_type asm -sub_pc_type icc -sub_pc_factor_levels 1"}) {
    const auto expected = applied(options);
    const Counts counts = counts_during([&] {
      const auto actual = applied(concat(merges, options));
      EXPECT_TRUE(agree(actual.first, expected.first)) << options;
      EXPECT_TRUE(same_history(actual.second, expected.second)) << options;
    });
    EXPECT_EQ(counts, (Counts{4, 0, 0})) << reasons();
  }
}

TEST_F(Merged, AZeroPivotInALaterSolveHasPetscsReason) {
  const OwnedMat mat = plain();
  const Solver solver(mat, concat(merges, "-pc_type bjacobi -sub_pc_factor_shift_type none"));
  solver.solve();
  const OwnedVec diagonal = vecs_for(mat).first;
  call(MatGetDiagonal(mat, diagonal));
  if (world_rank() == 1) call(MatSetValue(mat, first_row(diagonal), first_row(diagonal), 0, INSERT_VALUES));
  assemble(mat);
  solver.solve();
  EXPECT_EQ(solver.outcome().reason, KSP_DIVERGED_PC_FAILED);
}

TEST_F(Merged, TakesBlocksAndSymmetricStorage) {
  const auto blocked = [] { return make_blocked(MATBAIJ, 3, uneven(60), uneven(60), stencil(7)); };
  for (const char* type : {"bjacobi", "asm -sub_pc_factor_levels 1", "bjacobi -sub_pc_type lu"})
    EXPECT_EQ(compare(blocked, concat("-ksp_max_it 5 -pc_type ", type)), whole) << reasons();
  const auto symmetric = [] {
    OwnedMat mat;
    const OwnedMat full = matrix_for({}, MATAIJ);
    call(MatSetOption(full, MAT_SYMMETRIC, PETSC_TRUE));
    call(MatConvert(full, MATSBAIJ, MAT_INITIAL_MATRIX, mat.out()));
    return mat;
  };
  if (PetscDefined(USE_COMPLEX)) return;
  for (const char* type : {"bjacobi", "jacobi", "redundant -redundant_pc_type cholesky"})
    EXPECT_EQ(compare(symmetric, concat("-ksp_type cg -ksp_max_it 5 -pc_type ", type)),
              has_several_gpus() ? preconditioner_only : whole)
        << reasons();
}

TEST_F(Merged, TakesNests) {
  const auto make = [] {
    const std::array blocks{make_mat(MATAIJ, 50, 50, stencil(9)), make_mat(MATAIJ, 50, 20, scattered(1)),
                            make_mat(MATAIJ, 20, 50, scattered(1)), make_mat(MATAIJ, 20, 20, stencil(5))};
    for (const int k : {1, 2}) call(MatScale(blocks[k], 0.1));
    const std::array<Mat, 4> handles{blocks[0], blocks[1], blocks[2], blocks[3]};
    OwnedMat nest;
    call(MatCreateNest(PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, handles.data(), nest.out()));
    return nest;
  };
  for (const char* type : {"multiplicative", "schur"}) {
    EXPECT_EQ(compare(make, concat("-ksp_max_it 4 -pc_type fieldsplit -fieldsplit_0_ksp_type preonly "
                                   "-fieldsplit_1_ksp_type preonly -pc_fieldsplit_type ",
                                   type)),
              whole)
        << reasons();
  }
}

TEST_F(Merged, TakesOtherMethodsAndPetscsMonitor) {
  for (const char* method : {"preonly", "tfqmr", "cr", "richardson -ksp_richardson_scale 0.7",
                             "gmres -ksp_monitor ascii:/dev/null", "cg -ksp_converged_maxits"})
    EXPECT_EQ(compare(plain, concat("-ksp_max_it 4 -ksp_type ", method)), whole) << reasons();
}

TEST_F(Merged, GivesTheResultsOfATrustRegion) {
  if (PetscDefined(USE_COMPLEX)) GTEST_SKIP() << "Needs real scalars";
  for (const char* method : {"stcg", "nash -ksp_cg_dtype preconditioned"}) {
    const auto run = [&](const char* options) {
      const Solver solver(plain(), concat(options, "-ksp_max_it 5 -ksp_type ", method));
      Values all;
      for (const PetscReal radius : {1e3, 1e-2}) {
        PetscReal step = 0;
        PetscReal objective = 0;
        call(KSPCGSetRadius(solver.ksp, radius));
        solver.solve();
        call(KSPCGGetNormD(solver.ksp, &step));
        call(KSPCGGetObjFcn(solver.ksp, &objective));
        all.insert(all.end(), {step, objective, static_cast<PetscReal>(solver.outcome().reason)});
      }
      return all;
    };
    const Values expected = run("");
    EXPECT_EQ(counts_during([&] { EXPECT_TRUE(agree(run(merges), expected, 1000)); }), whole) << reasons();
  }
}

TEST_F(Merged, GivesTheEigenvaluesThatCgEstimates) {
  const auto run = [](const char* options) {
    const Solver solver(plain(), concat(options, "-ksp_type cg -pc_type jacobi -ksp_max_it 5"));
    call(KSPSetComputeSingularValues(solver.ksp, PETSC_TRUE));
    Values all;
    for (const bool has_own_test : {false, true}) {
      const auto own_test = [](KSP, PetscInt iteration, PetscReal, KSPConvergedReason* reason, void*) {
        *reason = iteration < 3 ? KSP_CONVERGED_ITERATING : KSP_CONVERGED_ITS;
        return PETSC_SUCCESS;
      };
      if (has_own_test) call(KSPSetConvergenceTest(solver.ksp, own_test, nullptr, nullptr));
      solver.solve();
      std::array<PetscReal, 7> real{};
      std::array<PetscReal, 5> imaginary{};
      PetscInt count = 0;
      call(KSPComputeEigenvalues(solver.ksp, 5, real.data(), imaginary.data(), &count));
      call(KSPComputeExtremeSingularValues(solver.ksp, &real[5], &real[6]));
      all.insert(all.end(), real.begin(), real.end());
    }
    return all;
  };
  const Values expected = run("");
  EXPECT_EQ(counts_during([&] { EXPECT_TRUE(agree(run(merges), expected, 1000)); }), (Counts{1, 1, 0})) << reasons();
}

TEST_F(Merged, TakesOverASolveThatTurnsOutToBeLong) {
  if (context().device->platform.platform_class == Platform::Class::host) GTEST_SKIP() << "Needs a GPU to gain";
  for (const char* method : {"cg", "gmres -ksp_initial_guess_nonzero"}) {
    const auto run = [&](const char* options) {
      const OwnedMat mat = Diffusion{{30, 30, 30}}.make(MATAIJ);
      const Solver solver(mat, concat(options, "-pc_type jacobi -ksp_max_it 60 -ksp_type ", method));
      Group::of(comm_of(mat.get()))->start.is_done = true;
      call(VecSet(solver.x, 1));
      call(KSPSetTolerances(solver.ksp, 1e-12, PETSC_CURRENT, PETSC_CURRENT, 1));
      solver.solve();
      EXPECT_EQ(solve_log().whole, 0U);
      call(KSPSetTolerances(solver.ksp, 1e-12, PETSC_CURRENT, PETSC_CURRENT, 60));
      solver.solve();
      return solver.outcome();
    };
    solve_log() = {};
    const Outcome expected = run("");
    const char* const judges = "-cudamanaged -cudamanaged_merge_ranks auto -cudamanaged_min_rows 1 ";
    EXPECT_EQ(counts_during([&] { EXPECT_TRUE(same_history(run(judges), expected)); }), (Counts{1, 0, 1})) << reasons();
  }
}

TEST_F(Merged, LeavesTheProgramsOwnCodeOnTheRanks) {
  const auto with_shell = [](const Solver& solver) {
    OwnedMat shell;
    call(MatConvert(solver.preconditioner()->pmat, MATSHELL, MAT_INITIAL_MATRIX, shell.out()));
    call(KSPSetOperators(solver.ksp, shell, solver.preconditioner()->pmat));
  };
  const auto with_monitor = [](const Solver& solver) {
    const auto monitor = [](KSP ksp, PetscInt iteration, PetscReal, void*) {
      return PCSORSetOmega(ksp->pc, iteration < 2 ? 1 : 1.3);
    };
    call(KSPMonitorSet(solver.ksp, monitor, nullptr, nullptr));
  };
  EXPECT_EQ(compare(plain, "-ksp_max_it 5 -pc_type gamg", with_shell), on_cpu) << "Its levels multiply by the shell";
  EXPECT_EQ(compare(plain, "-ksp_max_it 5 -pc_type asm", with_shell), preconditioner_only);
  EXPECT_EQ(compare(plain, "-ksp_max_it 5 -ksp_type fgmres -pc_type sor", with_monitor), preconditioner_only);
  EXPECT_EQ(compare(plain, "-ksp_max_it 5 -ksp_type bcgsl"), preconditioner_only);
  EXPECT_EQ(compare(plain, "-ksp_max_it 5 -sub_pc_type svd"), on_cpu);
  EXPECT_THAT(reasons(),
              testing::HasSubstr("gmres with bjacobi, on the CPU because the preconditioner svd cannot be recorded"));
}

TEST_F(Merged, SeesValuesThatChangeThroughAPointer) {
  const auto run = [](const char* options) {
    const OwnedMat mat = plain();
    Mat own = nullptr;
    PetscScalar* values = nullptr;
    call(MatGetDiagonalBlock(mat, &own));
    call(MatSeqAIJGetArray(own, &values));
    PetscScalar* const kept = values;
    call(MatSeqAIJRestoreArray(own, &values));
    const Solver solver(mat, concat(options, "-ksp_max_it 4"));
    solver.solve();
    if (world_rank() == world_size() - 1) kept[0] *= 3;
    solver.solve();
    return solver.outcome();
  };
  EXPECT_TRUE(same_history(run(merges), run("")));
}

TEST_F(Merged, SendsOnlyTheVectorsOfAWarmSolve) {
  if (has_several_gpus()) GTEST_SKIP() << "The leaders exchange messages too";
  const Solver solver(plain(), concat(merges, "-ksp_type cg -pc_type gamg"));
  solver.solve();
  const Counters before = counters();
  solver.solve();
  Counters::ByName moved = counters().bytes_moved_by;
  for (const auto& [cause, bytes] : before.bytes_moved_by) moved[cause] -= bytes;
  EXPECT_EQ(moved["matrix values"] + moved["matrix indices"], 0U);
  EXPECT_EQ(moved["merged vectors"] > 0, world_rank() == 0);
  EXPECT_EQ(counters().allocations, before.allocations);
  EXPECT_EQ(counters().graphs, before.graphs);
}

TEST_F(Merged, FollowsAResetAndAnotherMatrix) {
  const auto run = [](const char* options) {
    Solver solver(plain(), concat(options, "-ksp_max_it 4"));
    Values all;
    for (const PetscInt rows : {200, 200, 70, 310}) {
      const OwnedMat mat =
          make_mat(MATAIJ, uneven(rows), uneven(rows), scattered(static_cast<PetscInt>(all.size() % 5) + 2));
      if (rows != 200) call(KSPReset(solver.ksp));
      call(KSPSetOperators(solver.ksp, mat, mat));
      std::tie(solver.x, solver.b) = vecs_for(mat);
      solver.solve();
      const Values history = solver.outcome().history;
      all.insert(all.end(), history.begin(), history.end());
    }
    return all;
  };
  const Values expected = run("");
  EXPECT_EQ(counts_during([&] { EXPECT_TRUE(agree(run(merges), expected, 1000)); }), (Counts{4, 0, 0}));
}

TEST_F(Merged, TakesTheColumnsOfAMatSolve) {
  const auto run = [](const char* options) {
    const Solver solver(plain(), concat(options, "-ksp_max_it 4"));
    const OwnedMat b = make_dense(MATDENSE, uneven(200), 3);
    const OwnedMat x = make_dense(MATDENSE, uneven(200), 3);
    const ScopedOptions scope(options);
    call(KSPMatSolve(solver.ksp, b, x));
    return columns_of(x);
  };
  const Values expected = run("");
  EXPECT_EQ(counts_during([&] { EXPECT_TRUE(agree(run(merges), expected, 1000)); }), (Counts{3, 0, 0}));
}

TEST_F(Merged, BuildsFusedAmgOnTheLeader) {
  if (PetscDefined(USE_COMPLEX) || has_several_gpus()) GTEST_SKIP() << "Needs real scalars, and one GPU";
  const Diffusion problem{{12, 12, 12}};
  const Activity activity;
  const Counts counts = counts_during([&] {
    const OwnedMat mat = problem.make(MATAIJ);
    for (const char* method : {"cg", "bcgsl"}) {
      const Solver solver(mat, concat(merges, "-pc_type fusedamg -ksp_type ", method));
      for (int step = 0; step < 2; ++step) {
        call(MatShift(mat, 0.01));
        solver.solve();
        EXPECT_GT(solver.outcome().reason, 0);
        EXPECT_LT(solver.outcome().iterations, 16);
      }
      EXPECT_THAT(solver.view(), testing::HasSubstr(world_rank() == 0 ? "rows: 1728" : ""));
    }
  });
  EXPECT_EQ(counts, (Counts{2, 2, 0}));
  EXPECT_EQ(activity.launches() > 0, world_rank() == 0);
}

TEST_F(Merged, LeavesSmallSolvesAndAllObjectsAlone) {
  const Activity activity;
  const ScopedOptions scope("-cudamanaged -cudamanaged_merge_ranks auto");
  OwnedVec large;
  call(VecCreateMPI(PETSC_COMM_WORLD, 20'000, PETSC_DETERMINE, large.out()));
  EXPECT_EQ(VecState::find(large), nullptr);
  EXPECT_EQ(counts_during([] { Solver(plain(), "").solve(); }), (Counts{0, 0, 1}));
  EXPECT_EQ(activity.launches(), 0U);

  const PetscScalar* array = nullptr;
  call(VecCUDAManagedGetArrayRead(large, &array));
  call(VecCUDAManagedRestoreArrayRead(large, &array));
  EXPECT_NE(VecState::find(large), nullptr) << "Our own calls take the object";
}

TEST_F(Merged, MovesAnArrayOfManyRoundsThroughTheWindow) {
  const OwnedVec keeps_communicator = make_vec(VECSTANDARD, {});
  const std::shared_ptr<Group> group = Group::of(comm_of(keeps_communicator.get()));
  const Values own = Random(1).for_rank().values(world_rank() == 0 ? 5 : 450'000 + 1000 * world_rank());
  const std::vector<std::size_t> counts = group->all_gather(own.size());
  const Array<Scalar> joined(context().device, MemoryKind::device,
                             std::accumulate(counts.begin(), counts.end(), std::size_t{0}));
  group->gather(
      counts, [&](Outlet<Scalar>& outlet) { outlet.put(reinterpret_cast<const Scalar*>(own.data()), own.size()); },
      joined.data(), "test");
  Values back(own.size());
  group->scatter(counts, joined.data(), reinterpret_cast<Scalar*>(back.data()), "test");
  group->agree();
  EXPECT_TRUE(back == own);
}

TEST(MergedOnOneRank, TakesSbaij) {
  if (world_size() > 1 || PetscDefined(USE_COMPLEX)) GTEST_SKIP() << "Needs one rank, and real scalars";
  const auto run = [](const char* options) {
    OwnedMat mat;
    const OwnedMat full = make_mat(MATAIJ, 200, 200, stencil(17), Symmetry::symmetric);
    call(MatSetOption(full, MAT_SYMMETRIC, PETSC_TRUE));
    call(MatConvert(full, MATSBAIJ, MAT_INITIAL_MATRIX, mat.out()));
    const Solver solver(mat, concat(options, "-ksp_type cg -ksp_max_it 6"));
    solver.solve();
    return solver.outcome();
  };
  const Outcome expected = run("");
  EXPECT_EQ(counts_during([&] { EXPECT_TRUE(same_history(run(merges), expected)); }), (Counts{1, 0, 0})) << reasons();
}

}  // namespace
}  // namespace conformance
