// The fused solvers against PETSc's own on `aij`: histories, reasons and solutions.
#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;

constexpr PetscInt n = 400;

/// Each product kernel comes up: on one rank the stencil has row patterns, and the rest have tiles.
OwnedMat matrix_for(const std::string& method, const char* type, bool regular = true) {
  const Pattern mirrored = [](PetscInt row, PetscInt, Indices& into) {
    stencil(20)(row, 0, into);
    for (PetscInt other = std::max<PetscInt>(row - 60, 0); other <= row + 60; ++other) {
      if (std::abs(other - row) > 20 && (row * other + row + other) % 1009 < 30) into.push_back(other);
    }
  };
  return make_mat(type, uneven(n), uneven(n), regular ? stencil(20) : mirrored,
                  method == "cg" || method == "minres" ? Symmetry::symmetric : Symmetry::none);
}

/// Rounding errors grow as the residual falls, so only the start of a history must match closely.
testing::AssertionResult agree_in_detail(const Outcome& actual, const Outcome& expected) {
  testing::AssertionResult overall = agree(actual, expected);
  if (!overall) return overall;
  const auto surplus = [](const Outcome& outcome) {
    return static_cast<PetscInt>(outcome.history.size()) - outcome.iterations;
  };
  if (surplus(actual) != surplus(expected)) {
    return testing::AssertionFailure() << actual.history.size() << " norms were logged, not "
                                       << expected.history.size();
  }
  const auto common =
      static_cast<std::ptrdiff_t>(std::min({actual.history.size(), expected.history.size(), std::size_t{12}}));
  return agree({actual.history.begin(), actual.history.begin() + common},
               {expected.history.begin(), expected.history.begin() + common}, 1000);
}

class Fused : public testing::TestWithParam<std::string> {
 protected:
  using Prepare = std::function<void(Mat, const Solver&)>;

  /// Returns the view of the fused solver on our types.
  static std::string compare(const std::string& options, const Prepare& prepare = nullptr, bool regular = true,
                             bool transposed = false) {
    std::string path;
    const auto run = [&](const char* type, const char* prefix) {
      const OwnedMat mat = matrix_for(GetParam(), type, regular);
      const Solver solver(mat, concat("-ksp_type ", prefix, GetParam(), " ", options));
      if (prepare) prepare(mat, solver);
      solver.solve(transposed);
      if (std::string_view(type) == MATAIJCUDAMANAGED) path = solver.view();
      return solver.outcome();
    };
    const Outcome expected = run(MATAIJ, "");
    EXPECT_TRUE(agree_in_detail(run(MATAIJCUDAMANAGED, "fused"), expected)) << options;
    if (regular && !transposed)
      EXPECT_TRUE(agree_in_detail(run(MATAIJ, "fused"), expected)) << options << ", on the host";
    return path;
  }
};

INSTANTIATE_TEST_SUITE_P(Methods, Fused, testing::Values("cg", "bcgs", "gmres", "fgmres", "minres"),
                         [](const auto& each) { return each.param; });

TEST_P(Fused, FollowsSeededOptions) {
  const char* const other_norm = GetParam() == "cg"       ? "-ksp_norm_type natural"
                                 : GetParam() == "minres" ? ""
                                                          : "-ksp_pc_side right";
  const std::vector<std::vector<const char*>> choices{
      {"-pc_type none", "-pc_type jacobi", "-pc_type jacobi", "-pc_type bjacobi"},
      {"", "-ksp_norm_type unpreconditioned", other_norm, "-ksp_norm_type none -ksp_max_it 13"},
      {"", "-ksp_initial_guess_nonzero"},
      {"", "", "-ksp_max_it 5", "-ksp_max_it 7 -ksp_converged_maxits", "-ksp_rtol 0.1 -ksp_min_it 9",
       "-ksp_rtol 0 -ksp_atol 0.01"},
      {"", "-ksp_gmres_restart 7", "-ksp_gmres_restart 40"},
      {"", "", "-ksp_monitor ascii:/dev/null"},
  };
  Random random(9);
  for (int round = 0; round < 24; ++round) {
    std::string options;
    for (const auto& choice : choices)
      options += concat(choice[random.below(static_cast<PetscInt>(choice.size()))], " ");
    const bool regular = random.one_in(2);
    compare(options, nullptr, regular, random.one_in(4));
  }
}

TEST_P(Fused, LeavesRareOptionsToPETSc) {
  const bool cg = GetParam() == "cg";
  const bool gmres = GetParam() == "gmres" || GetParam() == "fgmres";
  for (const auto& [options, is_rare] : {std::pair("", false),
                                         {"-ksp_max_it 0", true},
                                         {"-ksp_minres_qlp", GetParam() == "minres"},
                                         {"-ksp_fgmres_modifypcksp", GetParam() == "fgmres"},
                                         {"-ksp_check_norm_iteration 3", true},
                                         {"-ksp_monitor_singular_value ascii:/dev/null", true},
                                         {"-ksp_cg_single_reduction -ksp_gmres_modifiedgramschmidt", cg || gmres},
                                         {"-ksp_gmres_cgs_refinement_type refine_always", gmres}}) {
    const std::string path = compare(concat("-pc_type jacobi ", options));
    EXPECT_EQ(path.find("fused: PETSc's own solver") != std::string::npos, is_rare) << options << "\n" << path;
  }
}

TEST_P(Fused, GivesPETScsReasonsForBadInput) {
  constexpr PetscReal nan = std::numeric_limits<PetscReal>::quiet_NaN();
  for (const char* options : {"-pc_type jacobi", "-pc_type none -ksp_monitor ascii:/dev/null"}) {
    compare(options, [](Mat, const Solver& solver) { call(VecSet(solver.b, 0)); });
    compare(options, [=](Mat, const Solver& solver) { call(VecSet(solver.b, nan)); });
    compare(options, [](Mat mat, const Solver&) { call(MatZeroEntries(mat)); });
    compare(options, [](Mat mat, const Solver& solver) {
      call(MatZeroEntries(mat));
      call(MatShift(mat, 2));
      assign(solver.b, Values(local_size(solver.b), 0));
      call(VecSetValue(solver.b, 0, 4, INSERT_VALUES));
      call(VecAssemblyBegin(solver.b));
      call(VecAssemblyEnd(solver.b));
    });
  }
  compare("-pc_type none", [=](Mat mat, const Solver&) { call(MatShift(mat, nan)); });
  compare("-pc_type none -ksp_divtol 1.01 -ksp_max_it 8", [](Mat mat, const Solver&) { call(MatShift(mat, -1.1)); });
  compare("-pc_type none -ksp_max_it 4", [](Mat mat, const Solver&) { call(MatShift(mat, -2)); });
  compare("-pc_type jacobi -ksp_max_it 8", [](Mat mat, const Solver& solver) {
    Values shifts(local_size(solver.x));
    for (std::size_t row = 0; row < shifts.size(); row += 3) shifts[row] = -9;
    call(MatDiagonalSet(mat, make_vec(VECSTANDARD, shifts), ADD_VALUES));
  });
}

TEST_P(Fused, WorksWithShells) {
  compare("-pc_type none", [](Mat mat, const Solver& solver) {
    OwnedMat shell;
    call(MatConvert(mat, MATSHELL, MAT_INITIAL_MATRIX, shell.out()));
    call(KSPSetOperators(solver.ksp, shell, shell));
  });
}

/// The constants if asked for, and orthonormal vectors that are orthogonal to them.
Owned<MatNullSpace, MatNullSpaceDestroy> null_space_like(Vec model, bool constants, int count) {
  std::vector<OwnedVec> owned;
  std::vector<Vec> basis;
  for (int k = -1; k < count; ++k) {
    Vec next = owned.emplace_back(duplicate(model));
    k < 0 ? call(VecSet(next, 1)) : assign(next, Random(k + 3).for_rank().values(local_size(model)));
    for (Vec earlier : basis) {
      PetscScalar overlap = 0;
      call(VecDot(next, earlier, &overlap));
      call(VecAXPY(next, -overlap, earlier));
    }
    call(VecNormalize(next, nullptr));
    basis.push_back(next);
  }
  Owned<MatNullSpace, MatNullSpaceDestroy> space;
  call(
      MatNullSpaceCreate(PETSC_COMM_WORLD, constants ? PETSC_TRUE : PETSC_FALSE, count, basis.data() + 1, space.out()));
  return space;
}

bool can_record() {
  return world_size() == 1 && context().options.spmv != SpmvRequest::cusparse && !device().settings.verify;
}

// The systems are inconsistent, so later iterations would turn on rounding.
TEST_P(Fused, ASolveWithANullSpaceIsAGraph) {
  for (const auto& [constants, count] : {std::pair(true, 0), {false, 1}, {true, 2}, {false, 6}}) {
    for (const char* options : {"-pc_type jacobi", "-pc_type none -ksp_initial_guess_nonzero",
                                "-pc_type jacobi -ksp_norm_type unpreconditioned"}) {
      for (const bool transposed : {false, true}) {
        SCOPED_TRACE(concat("constants ", constants, ", vectors ", count, ", transposed ", transposed));
        const auto attach = [transposed, constants = constants, count = count](Mat mat, const Solver& solver) {
          call((transposed ? MatSetTransposeNullSpace : MatSetNullSpace)(mat,
                                                                         null_space_like(solver.b, constants, count)));
        };
        const std::string path = compare(concat(options, " -ksp_max_it 5"), attach, true, transposed);
        const bool is_fused = GetParam() != "minres" || !std::strstr(options, "unpreconditioned");
        if (!transposed && is_fused)
          EXPECT_THAT(path, HasSubstr(can_record() ? "graphs on the device" : "steered by the host"));
      }
    }
  }
}

TEST_P(Fused, AGraphFollowsAChangeOfNullSpace) {
  const auto run = [](const char* type, const char* prefix) {
    const OwnedMat mat = matrix_for(GetParam(), type);
    const Solver solver(mat, concat("-pc_type jacobi -ksp_max_it 5 -ksp_type ", prefix, GetParam()));
    Values all;
    for (const auto& [constants, count] : {std::pair(true, 0), {true, 1}, {false, 1}, {false, 2}, {false, 0}}) {
      call(MatSetNullSpace(mat, nullptr));
      if (constants || count > 0) call(MatSetNullSpace(mat, null_space_like(solver.b, constants, count)));
      solver.solve();
      for (const PetscScalar value : values_of(solver.x)) all.push_back(value);
    }
    return all;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, "fused"), run(MATAIJ, ""), 1000));
}

TEST_P(Fused, ANullSpaceWithItsOwnFunctionIsLeftToPETSc) {
  if (GetParam() == "fgmres") GTEST_SKIP() << "A preconditioner on the right has no null space removed";
  const auto attach = [](Mat mat, const Solver& solver) {
    const auto space = null_space_like(solver.b, true, 0);
    call(MatNullSpaceSetFunction(space, [](MatNullSpace, Vec vec, void*) { return VecScale(vec, 0.5); }, nullptr));
    call(MatSetNullSpace(mat, space));
  };
  EXPECT_THAT(compare("-pc_type jacobi -ksp_max_it 5", attach), HasSubstr("steered by the host"));
}

TEST_P(Fused, ACustomTestSeesEachIterate) {
  const auto run = [](const char* type, const char* prefix, const char* options) {
    const OwnedMat mat = matrix_for(GetParam(), type);
    const Solver solver(mat, concat("-pc_type jacobi -ksp_gmres_restart 4 -ksp_type ", prefix, GetParam(), options));
    Values seen;
    const auto test = [](KSP ksp, PetscInt iteration, PetscReal, KSPConvergedReason* reason, void* list) {
      return guard("test", [&] {
        Vec x = nullptr;
        call(KSPGetSolution(ksp, &x));
        const OwnedVec iterate = duplicate(x);
        call(KSPBuildSolution(ksp, iterate, &x));
        static_cast<Values*>(list)->push_back(norm_of(iterate));
        *reason = iteration == 6 ? KSP_CONVERGED_ITS : KSP_CONVERGED_ITERATING;
      });
    };
    call(KSPSetConvergenceTest(solver.ksp, test, &seen, nullptr));
    solver.solve();
    return seen;
  };
  for (const char* options : {"", " -ksp_norm_type unpreconditioned"}) {
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, "fused", options), run(MATAIJ, "", options))) << options;
  }
}

TEST_P(Fused, AGraphServesNewValuesAndVecsAndTheViewNamesThePath) {
  const OwnedMat mat = matrix_for(GetParam(), MATAIJCUDAMANAGED);
  const OwnedMat reference = matrix_for(GetParam(), MATAIJ);
  Solver solver(mat, concat("-pc_type jacobi -ksp_max_it 5 -ksp_type fused", GetParam()));
  const Solver expected(reference, concat("-pc_type jacobi -ksp_max_it 5 -ksp_type ", GetParam()));
  solver.solve();
  const Counters::Count graphs = counters().graphs;
  const UserArray lent(shared_places().front(), Values(uneven(n)));
  solver.x = lent.lend();
  for (Mat each : {mat.get(), reference.get()}) call(MatShift(each, 1));
  for (Vec b : {solver.b.get(), expected.b.get()}) call(VecShift(b, 1));
  solver.solve();
  expected.solve();
  EXPECT_TRUE(agree(lent.read(), values_of(expected.x)));
  EXPECT_EQ(counters().graphs, graphs);
  EXPECT_THAT(solver.view(), HasSubstr(can_record() ? "graphs on the device" : "steered by the host, because"));
  solver.x = {};
  call(KSPReset(solver.ksp));
}

TEST_P(Fused, KeepsAtMostOneMoreVectorThanPETSc) {
  const auto held = [](const char* prefix, const char* options) {
    const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 8192, 8192, stencil(64), Symmetry::symmetric);
    const Solver solver(mat, concat("-pc_type jacobi -ksp_gmres_restart 12 -ksp_type ", prefix, GetParam(), options));
    const Counters::Count before = counters().bytes_in_use;
    solver.solve();
    return (counters().bytes_in_use - before) / (8192 * sizeof(PetscScalar));
  };
  for (const char* options : {"", " -ksp_norm_type unpreconditioned"})
    EXPECT_LE(held("fused", options), held("", options) + 1);
}

TEST(FusedChebyshev, SmoothsAsPETScDoesAlsoUnderGamg) {
  const auto run = [](const char* type, const std::string& options, bool regular) {
    const OwnedMat mat = matrix_for("cg", type, regular);
    const Solver solver(mat, options);
    solver.solve();
    call(VecAbs(solver.b));  // The matrix must stay Hermitian.
    call(MatDiagonalSet(mat, solver.b, ADD_VALUES));
    solver.solve();
    return std::pair(solver.outcome(), solver.view());
  };
  const auto compare = [&](const std::string& before, const std::string& after, bool regular) {
    const auto [actual, path] = run(MATAIJCUDAMANAGED, before + "fusedchebyshev " + after, regular);
    const Outcome expected = run(MATAIJ, before + "chebyshev " + after, regular).first;
    EXPECT_TRUE(agree_in_detail(actual, expected)) << after;
    if (context().options.spmv != SpmvRequest::cusparse)
      EXPECT_THAT(path, HasSubstr("launches that the host does not wait for")) << after;
  };
  for (const int steps : {1, 2, 3, 6}) {
    for (const char* guess : {"", "-ksp_initial_guess_nonzero"}) {
      compare("-ksp_type ", concat("-pc_type jacobi -ksp_norm_type none -ksp_max_it ", steps, " ", guess),
              steps % 2 == 0);
    }
  }
  for (const char* options : {"", "-pc_gamg_recompute_esteig false", "-mg_levels_ksp_chebyshev_esteig 0,0.3,0,1.2"}) {
    compare("-ksp_type cg -pc_type gamg -mg_levels_ksp_type ", options, true);
  }
}

TEST(FusedChebyshev, LaunchesOneKernelAStep) {
  if (!can_record()) GTEST_SKIP() << "A product on several ranks, or by cuSPARSE, has launches of its own";
  for (const unsigned steps : {2, 3, 6}) {
    for (const char* guess : {"", " -ksp_initial_guess_nonzero"}) {
      const OwnedMat mat = matrix_for("cg", MATAIJCUDAMANAGED);
      const Solver solver(
          mat, concat("-ksp_type fusedchebyshev -pc_type jacobi -ksp_norm_type none -ksp_max_it ", steps, guess));
      solver.solve();
      const Activity activity;
      solver.solve();
      // KSPSolve() zeroes the solution. A guess is moved aside if the first step would overwrite it.
      EXPECT_EQ(activity.launches(), steps + (*guess ? steps % 2 : 1)) << guess;
    }
  }
}

}  // namespace
}  // namespace conformance
