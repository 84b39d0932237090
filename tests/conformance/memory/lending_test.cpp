// Sharing arrays with the user's host code and kernels. Under the simulator a race fails the test even if the
// values come out right.
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

constexpr PetscInt n = 1500;

TEST(Races, HostReadFollowsDeviceWrite) {
  const OwnedVec x = ours(Values(n, 1));
  call(VecScale(x, 2));
  keep_device_busy();
  call(VecScale(x, 2));
  EXPECT_TRUE(all_equal(x, 4));
}

TEST(Races, HostWriteFollowsDeviceRead) {
  const int rounds = device().platform.is_gpu ? 1000 : 10;
  const UserArray lent(MemoryKind::pinned, Values(n));
  const OwnedVec y = ours(Values(n));
  for (const OwnedVec& x : std::array{ours(Values(n)), lent.lend()}) {
    int wrong = 0;
    for (int round = 0; round < rounds; ++round) {
      call(VecSet(x, 1));
      call(VecSet(y, 0));
      keep_device_busy();
      call(VecAXPY(y, 1, x));
      PetscScalar* array = nullptr;
      call(round % 2 == 0 ? VecGetArray(x, &array) : VecGetArrayWrite(x, &array));
      std::fill_n(array, n, 9);
      call(round % 2 == 0 ? VecRestoreArray(x, &array) : VecRestoreArrayWrite(x, &array));
      wrong += all_equal(y, 1) ? 0 : 1;
    }
    EXPECT_EQ(wrong, 0) << "of " << rounds;
  }
}

TEST(Races, AHeldArrayStaysUsableWhileOtherVecsWork) {
  const OwnedVec x = ours(Values(n, 1));
  const OwnedVec y = ours(Values(n, 2));
  const PetscScalar* array = nullptr;
  call(VecGetArrayRead(x, &array));
  call(VecAXPY(y, 1, x));
  EXPECT_EQ(array[n - 1], PetscScalar(1));
  const OwnedVec z = duplicate(y);
  EXPECT_EQ(array[0], PetscScalar(1));
  call(VecRestoreArrayRead(x, &array));
}

TEST(Races, TheUsersOwnArraysAreSafeAfterEveryCall) {
  const UserArray unrelated(shared_places().front(), Values(n, 5));
  const OwnedVec x = ours(Values(n, 1));
  call(VecScale(x, 2));
  EXPECT_EQ(unrelated.read(), Values(n, 5));
  norm_of(x);
  unrelated.write(Values(n, 6));
}

TEST(Races, ALentArrayIsIdleAfterTheMemTypeAccessors) {
  if (!device().queue.has_peer()) GTEST_SKIP() << "They give the host's array here";
  const UserArray lent(MemoryKind::pinned, Values(n, 1));
  const OwnedVec x = lent.lend();
  PetscScalar* array = nullptr;
  call(VecGetArrayAndMemType(x, &array, nullptr));
  user_kernel(default_stream, array, array, n, 1);
  call(VecRestoreArrayAndMemType(x, &array));
  EXPECT_EQ(lent.read(), Values(n, 2));
}

TEST(Races, TheUserCanOrderAndWaitForTheirOwnStreams) {
  const UserArray lent(MemoryKind::pinned, Values(n, 1));
  const OwnedVec x = lent.lend();
  user_kernel(hidden_stream(), lent.data(), lent.data(), n, 1);
  call(PetscCUDAManagedOrderStreams(hidden_stream(), nullptr));
  call(VecScale(x, 3));
  user_kernel(hidden_stream(), lent.data(), lent.data(), n, 1);
  call(PetscCUDAManagedSynchronize());
  EXPECT_EQ(lent.read(), Values(n, 7));
}

TEST(Races, ADenseMatrixOnTheHostWaitsForItsArray) {
  if (device().queue.has_peer()) GTEST_SKIP() << "It is on the GPU here";
  const UserArray array(MemoryKind::pinned, Values(n));
  user_kernel(default_stream, array.data(), nullptr, n, 2);
  OwnedMat dense;
  PetscReal norm = 0;
  call(MatCreateDenseFromVecType(PETSC_COMM_SELF, VECCUDAMANAGED, n, 1, n, 1, -1, array.data(), dense.out()));
  call(MatNorm(dense, NORM_INFINITY, &norm));
  EXPECT_EQ(norm, 2);
}

TEST(Lending, WorksOnAnyMemoryAtAnyOffset) {
  for (const Place& place : all_places()) {
    SCOPED_TRACE(name_of(place));
    const UserArray pool(place, Values(2 * n + 2, 1));
    const OwnedVec x = pool.lend(1, n);
    const OwnedVec y = pool.lend(1 + n, n);
    keep_device_busy();
    const Activity activity;
    call(VecAXPY(y, 2, x));
    Values expected(2 * n + 2, 1);
    std::fill_n(expected.begin() + 1 + n, n, 3);
    EXPECT_EQ(pool.read(), expected);
    const bool on_host = !place && device().platform.platform_class != Platform::Class::host;
    EXPECT_EQ(activity.host_operations().count("VecAXPY"), on_host ? 1U : 0U);
    EXPECT_EQ(activity.allocations() + activity.bytes_moved(), 0U);

    pool.write(Values(2 * n + 2, 4));
    call(VecCUDAManagedMarkModified(y));
    EXPECT_TRUE(all_equal(y, 4));
  }
}

TEST(Lending, EveryAccessorGivesTheUsersAddress) {
  for (const Place& place : shared_places()) {
    const UserArray array(place, Values(n));
    const OwnedVec x = array.lend();
    PetscScalar* seen = nullptr;
    call(VecGetArray(x, &seen));
    EXPECT_EQ(seen, array.data());
    call(VecRestoreArray(x, &seen));
    call(VecGetArrayAndMemType(x, &seen, nullptr));
    EXPECT_EQ(seen, array.data());
    call(VecRestoreArrayAndMemType(x, &seen));
    call(VecCUDAManagedGetArray(x, &seen));
    EXPECT_EQ(seen, array.data());
    call(VecCUDAManagedRestoreArray(x, &seen));
    EXPECT_EQ(seen, nullptr);
  }
}

TEST(Lending, AnInputMayBeOverwrittenAtOnce) {
  for (const Place& place : shared_places()) {
    const UserArray array(place, Values(n, 1));
    const OwnedVec x = array.lend();
    const OwnedVec y = duplicate(x);
    keep_device_busy();
    call(VecAXPY(y, 1, x));
    array.write(Values(n, 7));
    EXPECT_TRUE(all_equal(y, 1));
  }
}

TEST(Lending, SeesWorkOnTheDefaultStream) {
  for (const Place& place : all_places()) {
    if (!place) continue;
    const UserArray array(place, Values(n, 1));
    const OwnedVec x = array.lend();
    user_kernel(default_stream, array.data(), nullptr, n, 2);
    call(VecCUDAManagedMarkModified(x));
    EXPECT_EQ(norm_of(x, NORM_INFINITY), 2);
    user_kernel(default_stream, array.data(), nullptr, n, 3);
    EXPECT_TRUE(all_equal(x, 3));
  }
}

TEST(Lending, SeesOtherStreamsWhereItWaitsForTheDevice) {
  if (!device().sync_device) GTEST_SKIP() << "Needs class L or -cudamanaged_sync_device";
  const UserArray array(shared_places().front(), Values(n, 1));
  const OwnedVec x = array.lend();
  user_kernel(hidden_stream(), array.data(), nullptr, n, 2);
  call(VecScale(x, 2));
  EXPECT_EQ(array.read(), Values(n, 4));

  const OwnedVec y = duplicate(x);
  PetscScalar* entries = nullptr;
  call(VecCUDAManagedGetArrayWrite(y, &entries));
  user_kernel(hidden_stream(), entries, nullptr, n, 5);
  call(VecCUDAManagedRestoreArrayWrite(y, &entries));
  EXPECT_EQ(norm_of(y, NORM_INFINITY), 5);
}

TEST(Lending, CostsOneWaitAnOperationAndNoneOnceStreamOrdered) {
  if (device().sync_device) GTEST_SKIP() << "Every operation waits for the device here";
  const UserArray array(shared_places().front(), Values(n, 1));
  const OwnedVec x = array.lend();
  const OwnedVec y = duplicate(x);
  const Activity blocking;
  call(VecAXPY(y, 1, x));
  call(VecScale(x, 2));
  norm_of(x);
  EXPECT_EQ(blocking.waits(), 3U);

  const Activity ordered;
  PetscScalar* entries = nullptr;
  call(VecCUDAManagedGetArrayAsync(x, &entries, hidden_stream()));
  user_kernel(hidden_stream(), entries, entries, n, 1);
  call(VecCUDAManagedRestoreArrayAsync(x, &entries, hidden_stream()));
  call(VecScale(x, 2));
  EXPECT_EQ(ordered.waits(), 0U);
  call(PetscCUDAManagedSynchronize());
  EXPECT_EQ(array.read(), Values(n, 6));
}

TEST(Lending, StreamOrderedCallsOrderBothWays) {
  const OwnedVec x = ours(Values(n, 1));
  const OwnedVec y = duplicate(x);
  const PetscScalar* in = nullptr;
  PetscScalar* out = nullptr;
  call(VecScale(x, 2));
  keep_device_busy();
  call(VecScale(x, 2));
  call(VecCUDAManagedGetArrayReadAsync(x, &in, hidden_stream()));
  call(VecCUDAManagedGetArrayWriteAsync(y, &out, hidden_stream()));
  user_kernel(hidden_stream(), out, in, n, 1);
  call(VecCUDAManagedRestoreArrayWriteAsync(y, &out, hidden_stream()));
  call(VecCUDAManagedRestoreArrayReadAsync(x, &in, hidden_stream()));
  assign(x, Values(n, 0));
  EXPECT_TRUE(all_equal(y, 5));
}

// Our kernels may start before the one ahead of them has ended, but must still take their turn.
TEST(Lending, TakesTurnsWithBlockingStreamsWithoutEvents) {
  for (Stream stream : {default_stream, blocking_stream()}) {
    const OwnedVec x = ours(Values(n, 1));
    for (int round = 0; round < 10; ++round) {
      PetscScalar* entries = nullptr;
      call(VecScale(x, 2));
      call(VecCUDAManagedGetArrayAsync(x, &entries, default_stream));
      user_kernel(stream, entries, entries, n, 1);
      call(VecCUDAManagedRestoreArrayAsync(x, &entries, default_stream));
    }
    call(VecShift(x, 1));
    EXPECT_TRUE(all_equal(x, 2048));
  }
}

TEST(Lending, APlainGetSuitsAnyStream) {
  const OwnedVec x = ours(Values(n, 1));
  keep_device_busy();
  call(VecScale(x, 2));
  PetscScalar* entries = nullptr;
  call(VecCUDAManagedGetArray(x, &entries));
  if (device().one_address()) EXPECT_EQ(entries[0], PetscScalar(2));
  user_kernel(hidden_stream(), entries, entries, n, 1);
  wait_for(hidden_stream());
  user_kernel(default_stream, entries, entries, n, 1);
  call(VecCUDAManagedRestoreArray(x, &entries));
  EXPECT_TRUE(all_equal(x, 4));
}

TEST(Lending, ALentArrayIsIdleAfterARestore) {
  const UserArray array(shared_places().front(), Values(n, 1));
  const OwnedVec x = array.lend();
  PetscScalar* entries = nullptr;
  call(VecCUDAManagedGetArray(x, &entries));
  user_kernel(default_stream, entries, entries, n, 1);
  call(VecCUDAManagedRestoreArray(x, &entries));
  EXPECT_EQ(array.read(), Values(n, 2));
}

TEST(Lending, MarkModifiedDropsCachedNorms) {
  const UserArray array(MemoryKind::pinned, Values(n, 1));
  const OwnedVec x = array.lend();
  EXPECT_EQ(norm_of(x, NORM_INFINITY), 1);
  array.write(Values(n, 2));
  if (context().options.check_lent_arrays) EXPECT_PETSC_ERROR(VecShift(x, 1), PETSC_ERR_ARG_WRONGSTATE, "MarkModified");
  call(VecCUDAManagedMarkModified(x));
  EXPECT_EQ(norm_of(x, NORM_INFINITY), 2);
}

TEST(Lending, DestroyNeverTouchesAFreedArray) {
  for (const Place& place : all_places()) {
    auto array = std::make_unique<UserArray>(place, Values(n, 1));
    OwnedVec x = array->lend();
    call(VecScale(x, 2));
    array.reset();
    if (context().options.check_lent_arrays && place && sim()) {
      EXPECT_PETSC_ERROR(VecShift(x, 1), PETSC_ERR_ARG_WRONGSTATE, "was freed");
    }
    EXPECT_EQ(VecDestroy(x.out()), PETSC_SUCCESS);
  }
}

TEST(Lending, AStreamOrderedArrayIsIdleOnceHandedBack) {
  const UserArray array(shared_places().front(), Values(n, 1));
  const auto leave_work_pending = [](Vec x) {
    PetscScalar* entries = nullptr;
    call(VecCUDAManagedGetArrayAsync(x, &entries, hidden_stream()));
    user_kernel(hidden_stream(), entries, entries, n, 1);
    call(VecCUDAManagedRestoreArrayAsync(x, &entries, hidden_stream()));
    call(VecScale(x, 2));
  };
  leave_work_pending(array.lend());
  EXPECT_EQ(array.read(), Values(n, 4));

  const OwnedVec x = ours(Values(n));
  call(VecPlaceArray(x, array.data()));
  leave_work_pending(x);
  call(VecResetArray(x));
  EXPECT_EQ(array.read(), Values(n, 10));
}

TEST(Lending, PlacingAllocatesAndCopiesNothing) {
  call(PetscCheckPointerSetIntensity(0));  // A debug PETSc would read the device's array on the host.
  for (const Place& place : all_places()) {
    const UserArray columns(place, Values(std::size_t{3} * n, 1));
    OwnedVec x;
    call(VecCreateCUDAManagedWithArray(PETSC_COMM_WORLD, 1, n, PETSC_DETERMINE, nullptr, x.out()));
    EXPECT_PETSC_ERROR(VecShift(x, 1), PETSC_ERR_ARG_WRONGSTATE, "VecPlaceArray");
    const Activity activity;
    for (const std::ptrdiff_t column : {0, 2}) {
      call(VecPlaceArray(x, columns.data() + column * n));
      call(VecShift(x, 1));
      call(VecResetArray(x));
    }
    EXPECT_EQ(activity.allocations() + activity.bytes_moved(), 0U);
    Values expected(std::size_t{3} * n, 2);
    std::fill_n(expected.begin() + n, n, 1);
    EXPECT_EQ(columns.read(), expected);
  }
  call(PetscCheckPointerSetIntensity(1));
}

TEST(Lending, AnEmptyRankMayLendNull) {
  const UserArray array(MemoryKind::pinned, Values(world_rank() == 0 ? n : 0, 2));
  EXPECT_EQ(norm_of(array.lend()), 2 * n);
}

TEST(Lending, RefusesArraysThatCannotServe) {
  if (!sim()) GTEST_SKIP() << "Only the simulator has a second GPU, and a sure gap after each allocation";
  const UserArray array(MemoryKind::device, Values(n));
  OwnedVec x;
  const auto wrap = [&](PetscInt size, const void* start) {
    return VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, 1, size, size, static_cast<const PetscScalar*>(start),
                                         x.out());
  };
  EXPECT_PETSC_ERROR(wrap(n + 1, array.data()), PETSC_ERR_ARG_WRONG, "too short");
  EXPECT_PETSC_ERROR(wrap(2, reinterpret_cast<char*>(array.data()) + alignof(Scalar) / 2), PETSC_ERR_ARG_WRONG,
                     "aligned");
  sim()->move_to_gpu(array.data(), 1);
  EXPECT_PETSC_ERROR(wrap(n, array.data()), PETSC_ERR_ARG_WRONG, "GPU 1");
  EXPECT_EQ(x.get(), nullptr);
}

TEST(Lending, RefusesCallsOutOfTurn) {
  OwnedVec x = ours(Values(n, 1));
  const UserArray array(MemoryKind::pinned, Values(n, 2));
  PetscScalar* entries = nullptr;
  EXPECT_PETSC_ERROR(VecCUDAManagedRestoreArray(x, &entries), PETSC_ERR_ARG_WRONGSTATE, "no matching get");
  call(VecCUDAManagedGetArray(x, &entries));
  EXPECT_PETSC_ERROR(VecCUDAManagedRestoreArrayWrite(x, &entries), PETSC_ERR_ARG_WRONGSTATE, "no matching get");
  EXPECT_PETSC_ERROR(VecCUDAManagedGetArray(x, &entries), PETSC_ERR_ARG_WRONGSTATE, "still out");
  EXPECT_PETSC_ERROR(VecShift(x, 1), PETSC_ERR_ARG_WRONGSTATE, "still out");
  EXPECT_PETSC_ERROR(VecPlaceArray(x, array.data()), PETSC_ERR_ARG_WRONGSTATE, "still out");
  EXPECT_PETSC_ERROR(VecDestroy(x.out()), PETSC_ERR_ARG_WRONGSTATE, "still out");
  call(VecCUDAManagedRestoreArray(x, &entries));

  call(VecLockReadPush(x));
  EXPECT_PETSC_ERROR(VecCUDAManagedGetArrayWrite(x, &entries), PETSC_ERR_ARG_WRONGSTATE, "locked");
  call(VecLockReadPop(x));
  call(VecPlaceArray(x, array.data()));
  EXPECT_PETSC_ERROR(VecPlaceArray(x, array.data()), PETSC_ERR_ARG_WRONGSTATE, "already called");
  call(VecResetArray(x));
  EXPECT_PETSC_ERROR(VecCUDAManagedGetArray(make_vec(VECSTANDARD, Values(n)), &entries), PETSC_ERR_ARG_NOTSAMETYPE,
                     "not cudamanaged");
  EXPECT_PETSC_ERROR(VecCUDAManagedGetArray(x, nullptr), PETSC_ERR_ARG_WRONG, "NULL");
  EXPECT_TRUE(all_equal(x, 1));
}

}  // namespace
}  // namespace conformance
