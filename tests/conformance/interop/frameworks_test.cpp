// What frameworks do: late libraries, Vecs on their own arrays, small blocks of large systems, and new matrices.
#include <dlfcn.h>

#include "conformance/support/solving.hpp"
#include "exec/advice.hpp"
#include "exec/solve_log.hpp"
#include "mat/storage/identity.hpp"
#include "vec/type.hpp"

namespace conformance {
namespace {

constexpr PetscInt size = 8192;
constexpr Counters::Count bytes = size * sizeof(Scalar);
constexpr const char* switched = "-cudamanaged -cudamanaged_min_rows 8000 ";

class Frameworks : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() > 1 || context().options.device.verify || !context().options.device.shadows_lent_arrays)
      GTEST_SKIP() << "Needs one rank, no twins, and memory that may be copied";
  }

  static OwnedMat make(const char* type = MATAIJCUDAMANAGED) {
    return make_mat(type, size, size, stencil(90), Symmetry::symmetric);
  }

  static OwnedVec on(Values& array, bool is_ours = true) {
    const ScopedOptions scope(is_ours ? switched : "");
    OwnedVec vec;
    call(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, static_cast<PetscInt>(array.size()), array.data(), vec.out()));
    return vec;
  }
};

TEST(LateLibraries, BindToTheRedirectedFunctions) {
  const ScopedOptions scope("-cudamanaged -cudamanaged_min_rows 0 -cudamanaged_merge_ranks never");
  auto* const create = reinterpret_cast<decltype(&MatCreateSeqAIJ)>(dlsym(RTLD_DEFAULT, "MatCreateSeqAIJ"));
  OwnedMat mat;
  call(create(PETSC_COMM_SELF, 3, 3, 1, nullptr, mat.out()));
  EXPECT_TRUE(is_ours(mat));
}

TEST_F(Frameworks, ArraysOnTheHeapCrossOnceASolve) {
  for (const char* method : {"cg", "gmres", "bicg", "cg -ksp_monitor ascii:/dev/null"}) {
    const auto solve = [&](bool is_ours) {
      const OwnedMat mat = make(is_ours ? MATAIJCUDAMANAGED : MATAIJ);
      Values x(size, 1);
      Values b = Random(1).values(size);
      Values mode(size, 1 / std::sqrt(PetscReal{size}));
      const OwnedVec null_vector = on(mode, is_ours);
      Vec vector = null_vector;
      Owned<MatNullSpace, MatNullSpaceDestroy> space;
      call(MatNullSpaceCreate(PETSC_COMM_SELF, PETSC_FALSE, 1, &vector, space.out()));
      call(MatSetNullSpace(mat, space));
      Solver solver(mat,
                    concat(is_ours ? switched : "", "-pc_type jacobi -ksp_rtol 0 -ksp_max_it 8 -ksp_type ", method));
      solver.x = on(x, is_ours);
      solver.b = on(b, is_ours);
      solver.solve();
      b[7] = 100;
      call(PetscObjectStateIncrease(object(solver.b.get())));
      const Counters::Count before = counters().copied();
      solver.solve();
      EXPECT_LT(counters().copied() - before, 4 * bytes) << method;
      return x;
    };
    EXPECT_TRUE(agree(solve(true), solve(false), 1000)) << method;
  }
}

TEST_F(Frameworks, AMonitorSeesTheSolutionInItsArray) {
  struct Seen {
    Values x = Values(size);
    Values firsts;
  };
  const auto solve = [](bool is_ours) {
    Seen seen;
    Solver solver(make(is_ours ? MATAIJCUDAMANAGED : MATAIJ),
                  concat(is_ours ? switched : "", "-ksp_type cg -pc_type jacobi -ksp_max_it 4"));
    solver.x = on(seen.x, is_ours);
    const auto look = [](KSP, PetscInt, PetscReal, void* kept) {
      static_cast<Seen*>(kept)->firsts.push_back(static_cast<Seen*>(kept)->x[0]);
      return PETSC_SUCCESS;
    };
    call(KSPMonitorSet(solver.ksp, look, &seen, nullptr));
    solver.solve();
    return seen.firsts;
  };
  EXPECT_TRUE(agree(solve(true), solve(false), 1000));
}

TEST_F(Frameworks, AProductWithHostVecsLeavesTheMatrixWhereItIs) {
  const OwnedMat mat = make();
  const OwnedMat plain = make(MATAIJ);
  call(MatScale(mat, 2));
  call(MatScale(plain, 2));
  const auto [x, y] = vecs_for(plain);
  const OwnedVec expected = duplicate(y);
  call(MatMult(plain, x, expected));
  const Counters::Count before = counters().copied_to_host + counters().prefetched_to_host;
  call(MatMult(mat, x, y));
  EXPECT_LT(counters().copied_to_host + counters().prefetched_to_host - before, 2 * bytes);
  EXPECT_TRUE(agree(y, expected));
}

TEST_F(Frameworks, SmallBlocksFollowTheirSystem) {
  const auto solve = [](const std::string& options, bool expects_ours) {
    const ScopedOptions scope(options);
    const OwnedMat large = make_mat(MATAIJ, 7000, 7000, stencil(90), Symmetry::symmetric);
    const OwnedMat small = make_mat(MATAIJ, 1100, 1100, stencil(30), Symmetry::symmetric);
    const std::array<Mat, 4> blocks{large, nullptr, nullptr, small};
    OwnedMat nest;
    call(MatCreateNest(PETSC_COMM_SELF, 2, nullptr, 2, nullptr, blocks.data(), nest.out()));
    call(MatNestSetVecType(nest, VECNEST));
    Solver solver(make_mat(MATAIJ, 2, 2, stencil(1)),
                  options + "-ksp_type minres -pc_type fieldsplit -pc_fieldsplit_type additive");
    call(KSPSetOperators(solver.ksp, nest, nest));
    call(MatCreateVecs(nest, solver.x.out(), solver.b.out()));
    call(VecSet(solver.b, 1));
    Vec part = leaves_of(solver.x.get()).back();
    const PetscScalar* array = nullptr;
    call(VecGetArrayRead(part, &array));
    const PetscScalar* const kept = array;
    call(VecRestoreArrayRead(part, &array));
    solver.solve();
    const Activity activity;
    solver.solve();
    EXPECT_EQ(is_ours(small), expects_ours);
    EXPECT_EQ(activity.host_operations().count("MatMult"), 0U);
    return Values(kept, kept + 1100);
  };
  const Values expected = solve("", false);
  EXPECT_TRUE(agree(solve(switched, true), expected, 1000));
  EXPECT_TRUE(agree(solve("-cudamanaged -cudamanaged_min_rows 9000 ", false), expected));
}

TEST_F(Frameworks, AnEqualPatternIsNotPreparedAgain) {
  const auto step = [](PetscInt width, PetscReal shift) {
    const auto solve = [&](const char* type) {
      // The two patterns have equal sizes.
      const OwnedMat mat = make_mat(type, size, size, [&](PetscInt row, PetscInt, Indices& into) {
        into.insert(into.end(), {row, (row + 1) % size, (row + width) % size});
      });
      call(MatShift(mat, shift));
      const Solver solver(mat, "-ksp_max_it 3");
      solver.solve();
      return solver.outcome().solution;
    };
    const auto preparations = [] {
      return std::pair(counters().spmv_kernels,
                       counters().bytes_moved_by["matrix indices"] + counters().bytes_moved_by["ordering rows"]);
    };
    const auto before = preparations();
    EXPECT_TRUE(agree(solve(MATAIJCUDAMANAGED), solve(MATAIJ), 1000));
    return preparations() != before;
  };
  step(70, 1);
  step(70, 2);
  EXPECT_FALSE(step(70, 3));
  EXPECT_TRUE(step(71, 4));
  EXPECT_FALSE(step(70, 5));
}

TEST_F(Frameworks, GamgLeavesLittleInThePool) {
  const Solver solver(make(), "-pc_type gamg");
  call(PCSetUp(solver.preconditioner()));
  EXPECT_LE(device().pool.cached_bytes(), counters().bytes_in_use / 4);
}

TEST(Advice, BlamesGamgForItsOwnSetUp) {
  Counters counted;
  counted.note_host_operation("MatGetRow", 9'000'000);
  Costs of_gamg;
  of_gamg.add(counted);
  EXPECT_THAT(advise(counted), testing::HasSubstr("MatGetRow"));
  EXPECT_THAT(advise(counted, {}, of_gamg), testing::AllOf(testing::HasSubstr("1. the set-up of gamg"),
                                                           testing::Not(testing::HasSubstr("MatGetRow"))));
}

TEST(Advice, AsksToKeepAPatternOnlyIfItIsMadeAgain) {
  Counters counted;
  counted.bytes_moved_by["matrix indices"] = 9'000'000;
  EXPECT_THAT(advise(counted), testing::HasSubstr("advice: none"));
  counted.remade_patterns = 5;
  EXPECT_THAT(advise(counted), testing::HasSubstr("keep the matrix and its pattern"));
}

}  // namespace
}  // namespace conformance
