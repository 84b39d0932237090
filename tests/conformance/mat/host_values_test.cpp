// Code that reads a matrix's values on the host, asked or not, must see what the device last wrote.
#include <csignal>
#include <thread>

#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

using testing::Contains;
using testing::Key;
using testing::Not;

constexpr const char* unasked = "unasked access to matrix values";

bool has_stale_values() { return !device().one_address(); }

/// With values that only the device has, where there are two copies.
OwnedMat scaled(const char* type, PetscInt size = 64) {
  OwnedMat mat = make_mat(type, uneven(size), uneven(size), stencil(8), Symmetry::symmetric);
  call(MatScale(mat, 2));
  return mat;
}

/// As PETSc's own code finds them, with no accessor.
std::pair<PetscScalar*, PetscInt> raw_values(Mat mat) {
  const OwnRequest own;
  const PetscInt* row_start = nullptr;
  PetscScalar* values = nullptr;
  PetscInt rows = 0;
  call(MatSeqAIJGetCSRAndMemType(mat, &row_start, nullptr, &values, nullptr));
  call(MatGetLocalSize(mat, &rows, nullptr));
  return {values, row_start[rows]};
}

Values read_raw(Mat mat) {
  const auto [values, count] = raw_values(mat);
  return {values, values + count};
}

TEST(HostValues, ProductsWithMaijAreCountedAndSeeNewValues) {
  const auto run = [](const char* type) {
    const OwnedMat mat = scaled(type, 2 * uneven(32) - (uneven(32) > 0 ? 6 * world_rank() : 0));
    const OwnedMat scalar = make_mat(MATAIJ, uneven(32), uneven(8), scattered(2));
    OwnedMat interpolation;
    OwnedMat coarse;
    call(MatCreateMAIJ(scalar, 2, interpolation.out()));
    call(MatPtAP(mat, interpolation, MAT_INITIAL_MATRIX, PETSC_DETERMINE, coarse.out()));
    call(MatShift(mat, 3));
    call(MatPtAP(mat, interpolation, MAT_REUSE_MATRIX, PETSC_DETERMINE, coarse.out()));
    return entries_of(coarse);
  };
  const Activity activity;
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
  EXPECT_THAT(activity.host_operations(), Contains(Key("matrix product")));
  EXPECT_THAT(activity.host_operations(), Not(Contains(Key(unasked))));
}

TEST(HostValues, StoredValuesAreTheLatest) {
  const auto run = [](const char* type) {
    OwnedMat mat = scaled(type);
    call(MatSetOption(mat, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
    call(MatStoreValues(mat));
    call(MatZeroEntries(mat));
    call(MatRetrieveValues(mat));
    return mat;
  };
  const Activity activity;
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
  EXPECT_THAT(activity.host_operations(), Not(Contains(Key(unasked))));
}

class OtherPackages : public testing::TestWithParam<std::pair<const char*, MatFactorType>> {};

TEST_P(OtherPackages, FactorTheLatestValues) {
  const auto [package, kind] = GetParam();
  PetscBool available = PETSC_FALSE;
  call(MatGetFactorAvailable(scaled(MATAIJ), package, kind, &available));
  if (!available) GTEST_SKIP() << "Needs " << package << ", for this number of ranks";
  const auto run = [options = concat("-ksp_type preonly -pc_type ", kind == MAT_FACTOR_LU ? "lu" : "cholesky",
                                     " -pc_factor_mat_solver_type ", package)](const char* type) {
    const OwnedMat mat = scaled(type);
    const Solver solver(mat, options);
    solver.solve();
    call(MatShift(mat, 5));
    solver.solve();
    return solver.outcome();
  };
  const Activity activity;
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
  EXPECT_THAT(activity.host_operations(), Not(Contains(Key(unasked))));
}

INSTANTIATE_TEST_SUITE_P(
    HostValues, OtherPackages,
    testing::Values(std::pair(MATSOLVERPETSC, MAT_FACTOR_LU), std::pair(MATSOLVERPETSC, MAT_FACTOR_CHOLESKY),
                    std::pair(MATSOLVERUMFPACK, MAT_FACTOR_LU), std::pair(MATSOLVERKLU, MAT_FACTOR_LU),
                    std::pair(MATSOLVERSUPERLU, MAT_FACTOR_LU), std::pair(MATSOLVERMUMPS, MAT_FACTOR_LU)));

class UnaskedAccess : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  }
};

TEST_F(UnaskedAccess, AReaderIsServedOnce) {
  const OwnedMat reference = scaled(MATAIJ);
  const OwnedMat mat = scaled(MATAIJCUDAMANAGED);
  for (Mat each : {mat.get(), reference.get()}) call(MatScale(each, 3));
  const Activity activity;
  EXPECT_TRUE(agree(read_raw(mat), read_raw(reference)));
  EXPECT_TRUE(agree(read_raw(mat), read_raw(reference)));
  EXPECT_EQ(activity.host_operations()[unasked], has_stale_values() ? 1U : 0U);
  EXPECT_TRUE(agree(mat, reference));
}

TEST_F(UnaskedAccess, IsServedAfterTheProgramChangesItsSignalHandler) {
  const Values expected = read_raw(scaled(MATAIJ));
  const std::function<void()> changes[] = {[] { std::signal(SIGSEGV, std::_Exit); },
                                           [] {
                                             call(PetscPushSignalHandler(PetscSignalHandlerDefault, nullptr));
                                             call(PetscPopSignalHandler());
                                           }};
  struct sigaction before{};
  sigaction(SIGSEGV, nullptr, &before);
  for (const auto& change : changes) {
    const OwnedMat mat = scaled(MATAIJCUDAMANAGED);
    const PetscScalar* const values = raw_values(mat).first;
    change();
    EXPECT_TRUE(agree(Values(values, values + expected.size()), expected));
  }
  sigaction(SIGSEGV, &before, nullptr);
}

TEST_F(UnaskedAccess, ThreadsThatReadAtOnceAllGetNewValues) {
  if (!has_stale_values()) GTEST_SKIP() << "Needs a host copy that can be stale";
  const Values expected = read_raw(scaled(MATAIJ, 20'000));
  const OwnedMat mat = scaled(MATAIJCUDAMANAGED, 20'000);
  const PetscScalar* const values = raw_values(mat).first;
  std::array<Values, 4> seen;
  std::vector<std::thread> threads;
  threads.reserve(seen.size());
  for (Values& each : seen) threads.emplace_back([&] { each.assign(values, values + expected.size()); });
  for (std::thread& thread : threads) thread.join();
  for (const Values& each : seen) EXPECT_TRUE(agree(each, expected));
}

TEST_F(UnaskedAccess, AWriteThroughAKeptPointerReachesTheNextProduct) {
  const auto run = [](const char* type) {
    const OwnedMat mat = scaled(type);
    const auto [x, y] = vecs_for(mat);
    for (const PetscInt entry : {3, 7}) {
      call(MatMult(mat, x, y));
      raw_values(mat).first[entry] = 100;
    }
    call(MatMult(mat, x, y));
    return values_of(y);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST_F(UnaskedAccess, AMatrixOnDeviceValuesFetchesThemOnlyForAReader) {
  const UserArray values(MemoryKind::device, {1, 2, 4});
  OwnedMat mat;
  call(MatCreateSeqAIJCUDAManagedWithArrays(PETSC_COMM_SELF, 2, 2, Indices{0, 2, 3}.data(), Indices{0, 1, 1}.data(),
                                            values.data(), mat.out()));
  values.write({3, 5, 7});
  const Activity activity;
  call(MatCUDAManagedMarkModified(mat));
  EXPECT_EQ(activity.bytes_moved(), 0U);
  EXPECT_TRUE(agree(read_raw(mat), {3, 5, 7}));
}

TEST(HostValues, NewEntriesInUnusedRoomFollowADeviceEdit) {
  const auto run = [](const char* type) {
    OwnedMat mat;
    call(MatCreateAIJ(PETSC_COMM_WORLD, 3, 3, PETSC_DETERMINE, PETSC_DETERMINE, 3, nullptr, 0, nullptr, mat.out()));
    call(MatSetType(mat, type));
    const PetscInt first = 3 * world_rank();
    for (const PetscInt count : {1, 3, 2}) {
      for (PetscInt k = 0; k < 3 * count; ++k)
        call(MatSetValue(mat, first + k % 3, first + k / 3, k + 1.0, ADD_VALUES));
      assemble(mat);
      call(MatScale(mat, 2));
      if (count != 2) call(MatResetPreallocation(mat));
    }
    return mat;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

}  // namespace
}  // namespace conformance
