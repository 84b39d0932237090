// What -cudamanaged_view, -info and errors tell the user.
#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"
#include "exec/advice.hpp"

namespace conformance {
namespace {

using testing::ContainsRegex;

constexpr PetscInt size = 8192;
constexpr Counters::Count bytes = size * sizeof(Scalar);

TEST(Report, EstimatesPagesThatMoveWithNoPrefetch) {
  if (device().kind != MemoryKind::managed || !device().platform.discrete) GTEST_SKIP() << "Needs managed memory";
  const OwnedVec vec = ours(Values(size, 1));
  call(VecScale(vec, 2));
  const Counters::Traffic before = counters().paged;
  call(VecSetValue(vec, first_row(vec), 1, ADD_VALUES));
  EXPECT_EQ(counters().paged.to_host - before.to_host, 4096U);
  call(VecAssemblyBegin(vec));
  call(VecAssemblyEnd(vec));
  values_of(vec);
  call(VecScale(vec, 2));
  EXPECT_EQ(counters().paged.to_device - before.to_device, device().platform.can_prefetch() ? 0 : bytes);
}

TEST(Report, EstimatesWhatKernelsUseAcrossTheBus) {
  if (!device().platform.discrete) GTEST_SKIP() << "Needs a discrete GPU";
  const UserArray array(MemoryKind::pinned, Values(size, 1));
  const Counters::Traffic before = counters().in_place;
  call(VecScale(array.lend(), 2));
  EXPECT_EQ(counters().in_place.to_device - before.to_device, bytes);
  EXPECT_EQ(counters().in_place.to_host - before.to_host, bytes);
}

TEST(Report, CountsHalosThroughPinnedBuffers) {
  if (world_size() != 2 || !device().platform.discrete || context().gpu_aware_mpi)
    GTEST_SKIP() << "Needs two ranks, a discrete GPU, and an MPI that cannot read it";
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 100, 100, stencil(10));
  const auto [x, y] = vecs_for(mat);
  const Counters::Traffic before = counters().messages;
  call(MatMult(mat, x, y));
  EXPECT_EQ(counters().messages.to_host - before.to_host, 10 * sizeof(Scalar));
  EXPECT_EQ(counters().messages.to_device - before.to_device, 10 * sizeof(Scalar));
}

TEST(Report, AdvisesOnTheThreeCostliest) {
  Counters counted;
  EXPECT_THAT(advise(counted), testing::HasSubstr("none"));
  counted.note_host_operation("MatView", 10);
  counted.note_host_operation("MatSOR", 9'000'000);
  for (int k = 0; k < 5000; ++k) counted.note_host_operation("MatSetValues", 0);
  counted.bytes_moved_by["MatMult"] = 7'000'000;
  EXPECT_THAT(advise(counted), ContainsRegex("1. MatSOR .*whole diagonal.*2. MatMult .*7000000 bytes.*write that in a "
                                             "kernel.*3. MatSetValues .5000 calls.*MatSetValuesCOO"));
  EXPECT_THAT(advise(counted), testing::Not(testing::HasSubstr("MatView")));
}

TEST(Report, AnErrorNamesItsFileAndLine) {
  std::string place;
  const auto remember = [](MPI_Comm, int line, const char*, const char* file, PetscErrorCode code, PetscErrorType type,
                           const char*, void* kept) {
    if (type == PETSC_ERROR_INITIAL) *static_cast<std::string*>(kept) = concat(file, ":", line);
    return code;
  };
  const OwnedVec vec = ours({1});
  call(PetscPushErrorHandler(remember, &place));
  EXPECT_EQ(VecCUDAManagedRestoreArray(vec, nullptr), PETSC_ERR_ARG_WRONGSTATE);
  call(PetscPopErrorHandler());
  EXPECT_THAT(place, ContainsRegex("api/arrays.cpp:[1-9]"));
}

}  // namespace
}  // namespace conformance
