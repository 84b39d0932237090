// Programs that use the GPU badly, and must be right all the same.
#include <sys/wait.h>
#include <unistd.h>

#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

TEST(Stress, DataLargerThanTheGpuIsRightOrAClearError) {
  if (!sim() || device().kind != MemoryKind::managed || world_size() > 1)
    GTEST_SKIP() << "Needs the simulator's managed memory, on one rank";
  const auto size = static_cast<PetscInt>(device().platform.memory_bytes / sizeof(PetscScalar) * 3 / 5);
  OwnedVec x;
  OwnedVec y;
  call(VecCreateCUDAManaged(PETSC_COMM_SELF, size, size, x.out()));
  if (device().platform.limited()) {
    EXPECT_PETSC_ERROR(VecDuplicate(x, y.out()), PETSC_ERR_MEM, "Use more ranks and GPUs");
    return;
  }
  const Counters::Count prefetched = counters().prefetched();
  y = duplicate(x);
  call(VecShift(x, 2));
  call(VecAXPY(y, 3, x));
  const PetscInt last = size - 1;
  PetscScalar value = 0;
  call(VecGetValues(y, 1, &last, &value));
  EXPECT_EQ(value, PetscScalar(6));
  EXPECT_EQ(counters().prefetched(), prefetched);
}

TEST(Stress, AProductsTermsMayTakeManyBatches) {
  if (device().platform.memory_bytes > std::size_t{64} << 20)
    GTEST_SKIP() << "Needs a small GPU, whose batches are small";
  // Over a million terms, with runs of rows that have none.
  const Pattern pattern = [](PetscInt row, PetscInt, Indices& into) {
    for (PetscInt k = -25; k <= 25 && row % 100 < 90; ++k) into.push_back(row + k);
  };
  std::array<OwnedMat, 2> squares;
  for (std::size_t k = 0; k < squares.size(); ++k) {
    const OwnedMat a = make_mat(k == 0 ? MATAIJCUDAMANAGED : MATAIJ, 600, 600, pattern);
    call(MatMatMult(a, a, MAT_INITIAL_MATRIX, PETSC_DETERMINE, squares[k].out()));
  }
  EXPECT_TRUE(agree(squares[0], squares[1]));
}

TEST(Stress, AHostMonitorInEveryIterationIsCountedAndTakesNoMemory) {
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, uneven(900), uneven(900), stencil(30), Symmetry::symmetric);
  const OwnedMat reference = make_mat(MATAIJ, uneven(900), uneven(900), stencil(30), Symmetry::symmetric);
  const auto watch = [](KSP ksp, PetscInt, PetscReal, void* seen) {
    Vec x = nullptr;
    PetscCall(KSPGetSolution(ksp, &x));
    const Values values = values_of(x);
    static_cast<Values*>(seen)->insert(static_cast<Values*>(seen)->end(), values.begin(), values.end());
    return PETSC_SUCCESS;
  };
  const std::string options = "-ksp_type cg -pc_type sor -ksp_max_it 4 -ksp_convergence_test skip";
  const Solver solver(mat, options);
  const Solver expected(reference, options);
  Values seen;
  Values expected_seen;
  solver.solve();
  call(KSPMonitorSet(solver.ksp, watch, &seen, nullptr));
  call(KSPMonitorSet(expected.ksp, watch, &expected_seen, nullptr));
  const Activity activity;
  solver.solve();
  EXPECT_EQ(activity.allocations(), 0U);
  EXPECT_GE(activity.host_operations()["VecGetArrayRead"], 5U);
  expected.solve();
  EXPECT_TRUE(agree(seen, expected_seen, 100));
}

TEST(Stress, AChildProcessMayBeStartedWithWorkPending) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  const OwnedVec x = ours(Values(700, 1));
  keep_device_busy();
  call(VecScale(x, 2));
  const pid_t child = fork();
  if (child == 0) _exit(execlp("true", "true", nullptr));
  int status = 1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(all_equal(x, 2));
}

TEST(Stress, ANewVecIsZeroOnRecycledMemory) {
  const OwnedVec x = ours(Values(700, 1));
  for (int round = 0; round < 2; ++round) {
    const OwnedVec y = duplicate(x);
    EXPECT_TRUE(all_equal(y, 0));
    keep_device_busy();
    call(VecSet(y, std::numeric_limits<PetscReal>::quiet_NaN()));
  }
}

TEST(Stress, TheUsersPendingWorkDoesNotUpsetVerify) {
  if (!context().options.device.verify) GTEST_SKIP() << "Needs -cudamanaged_verify";
  const UserArray array(MemoryKind::pinned, Values(700, 1));
  const OwnedVec x = array.lend();
  user_kernel(default_stream, array.data(), nullptr, 700, 2);
  call(VecScale(x, 3));
  EXPECT_EQ(array.read(), Values(700, 6));
}

TEST(Stress, AWrongKernelIsCaughtByVerify) {
  if (!sim() || !context().options.device.verify) GTEST_SKIP() << "Needs the simulator, and -cudamanaged_verify";
  const OwnedVec x = ours(Values(700, 1e-9));
  const OwnedVec y = ours(Values(700, 3e-9));
  const Counters::Count verified = counters().verified_launches;
  call(VecAXPY(y, 2, x));
  EXPECT_EQ(counters().verified_launches, verified + 1);
  sim()->faults.spoil_kernel_in = 0;
  EXPECT_PETSC_ERROR(VecAXPY(y, 2, x), PETSC_ERR_GPU, "number 0 of a result");
}

}  // namespace
}  // namespace conformance
