// The user's access to a matrix's arrays, and matrices on the user's arrays.
#include <petsccudamanaged.hpp>

#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

namespace cm = petsc_cudamanaged;

constexpr std::array blocks{MAT_CUDAMANAGED_DIAGONAL, MAT_CUDAMANAGED_OFF_DIAGONAL};

class CsrAccess : public testing::Test {
 protected:
  OwnedMat mat = make_mat(MATAIJCUDAMANAGED, uneven(300), uneven(300), scattered(5));
  OwnedMat reference = make_mat(MATAIJ, uneven(300), uneven(300), scattered(5));
};

TEST_F(CsrAccess, GivesAijsArrays) {
  std::array<Mat, 2> expected{reference};
  if (world_size() > 1) call(MatMPIAIJGetSeqAIJ(reference, &expected[0], &expected[1], nullptr));
  for (const MatCUDAManagedBlock block : blocks) {
    const cm::ReadCsrView view(mat, block);
    const cm::Csr<const PetscScalar> csr = view.csr();
    if (!expected[block]) {
      EXPECT_EQ(csr.rows + csr.values.size(), 0);
      continue;
    }
    const PetscInt* row_start = nullptr;
    const PetscInt* column = nullptr;
    PetscScalar* values = nullptr;
    call(MatSeqAIJGetCSRAndMemType(expected[block], &row_start, &column, &values, nullptr));
    const PetscInt entries = row_start[csr.rows];
    EXPECT_EQ(read_from(csr.row_start, csr.rows + 1), Indices(row_start, row_start + csr.rows + 1));
    EXPECT_EQ(read_from(csr.column, csr.values.size()), Indices(column, column + entries));
    EXPECT_EQ(read_from(csr.values.data(), csr.values.size()), Values(values, values + entries));
  }
}

TEST_F(CsrAccess, SolversAndTheHostSeeAKernelsValues) {
  const Solver solver(mat, "-ksp_type gmres -pc_type bjacobi");
  const Solver expected(reference, "-ksp_type gmres -pc_type bjacobi");
  solver.solve();
  products_of(mat);
  {
    const cm::ReadWriteCsrView near(mat);
    const cm::ReadWriteCsrView far(mat, MAT_CUDAMANAGED_OFF_DIAGONAL);
    for (const cm::Span<PetscScalar> values : {near.csr().values, far.csr().values})
      user_kernel(default_stream, values.data(), values.data(), values.size(), 0.25);
  }
  std::array<Mat, 2> plain{reference};
  if (world_size() > 1) call(MatMPIAIJGetSeqAIJ(reference, &plain[0], &plain[1], nullptr));
  for (Mat block : plain) {
    if (!block) continue;
    MatInfo info;
    PetscScalar* values = nullptr;
    call(MatGetInfo(block, MAT_LOCAL, &info));
    call(MatSeqAIJGetArray(block, &values));
    std::for_each_n(values, static_cast<PetscInt>(info.nz_used), [](PetscScalar& value) { value += 0.25; });
    call(MatSeqAIJRestoreArray(block, &values));
  }
  EXPECT_TRUE(agree(mat, reference));
  solver.solve();
  expected.solve();
  EXPECT_TRUE(agree(solver.outcome(), expected.outcome()));
}

TEST_F(CsrAccess, ArraysSuitAnyStreamAndWarmAccessAllocatesNothing) {
  products_of(mat);
  static_cast<void>(cm::ReadCsrView(mat));
  const UserArray earlier(MemoryKind::pinned, {1});
  const Activity activity;
  user_kernel(default_stream, earlier.data(), nullptr, 1, 2);
  {
    const cm::ReadCsrView view(mat);
    EXPECT_EQ(earlier.read(), Values{2});
  }
  EXPECT_EQ(activity.allocations(), 0U);
}

TEST_F(CsrAccess, TheHostMayWriteOnceAKernelsReadAccessIsRestored) {
  PetscInt entries = 0;
  call(MatCUDAManagedGetCSRRead(mat, blocks[0], &entries, nullptr, nullptr, nullptr));
  call(MatCUDAManagedRestoreCSRRead(mat, blocks[0]));
  const UserArray copy(MemoryKind::pinned, Values(entries));
  Values expected;
  {
    const cm::ReadCsrView view(mat);
    expected = read_from(view.csr().values.data(), entries);
    user_kernel(default_stream, copy.data(), view.csr().values.data(), entries, 0);
  }
  PetscInt first = 0;
  call(MatGetOwnershipRange(mat, &first, nullptr));
  if (entries > 0) call(MatSetValue(mat, first, first, 100, INSERT_VALUES));
  EXPECT_EQ(copy.read(), expected);
  assemble(mat);
}

TEST_F(CsrAccess, TheHostReadsRowsWhileAnUnrelatedKernelRuns) {
  const UserArray unrelated(MemoryKind::device, {1});
  user_kernel(hidden_stream(), unrelated.data(), nullptr, 1, 2);
  EXPECT_EQ(entries_of(mat), entries_of(reference));
  wait_for(hidden_stream());
}

TEST_F(CsrAccess, RefusesCallsOutOfTurn) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  const auto [x, y] = vecs_for(mat);
  EXPECT_PETSC_ERROR(MatCUDAManagedRestoreCSR(mat, blocks[0]), PETSC_ERR_ARG_WRONGSTATE, "no matching get");
  EXPECT_PETSC_ERROR(MatCUDAManagedMarkModified(reference), PETSC_ERR_ARG_NOTSAMETYPE, "not aijcudamanaged");
  {
    const cm::ReadCsrView view(mat);
    EXPECT_EQ(MatMult(mat, x, y), PETSC_SUCCESS);
    EXPECT_PETSC_ERROR(MatScale(mat, 2), PETSC_ERR_ARG_WRONGSTATE, "RestoreCSRRead()");
  }
  {
    const cm::ReadWriteCsrView view(mat);
    EXPECT_PETSC_ERROR(MatShift(mat, 1), PETSC_ERR_ARG_WRONGSTATE, "RestoreCSR()");
  }
  EXPECT_TRUE(agree(mat, reference));
}

const Indices row_start{0, 2, 2, 3};
const Indices column{0, 3, 1};

Values times_ones(Mat mat) {
  OwnedVec x;
  OwnedVec y;
  call(MatCreateVecs(mat, x.out(), y.out()));
  call(VecSet(x, 1));
  call(MatMult(mat, x, y));
  return values_of(y);
}

TEST(GivenCsr, BorrowsValuesInAnyMemory) {
  for (const Place& place : all_places()) {
    SCOPED_TRACE(name_of(place));
    const UserArray values(place, {0, 1, 2});
    place ? user_kernel(default_stream, values.data(), values.data(), 3, 1) : values.write({1, 2, 3});
    OwnedMat mat;
    call(MatCreateSeqAIJCUDAManagedWithArrays(PETSC_COMM_SELF, 3, 4, row_start.data(), column.data(), values.data(),
                                              mat.out()));
    EXPECT_EQ(entries_of(mat), (Values{0, 1, 3, 2, 1, 3}));
    EXPECT_EQ(times_ones(mat), (Values{3, 0, 3}));
    call(MatScale(mat, 2));
    EXPECT_EQ(values.read(), (Values{2, 4, 6}));

    place ? user_kernel(default_stream, values.data(), values.data(), 3, 1) : values.write({3, 5, 7});
    call(MatCUDAManagedMarkModified(mat));
    EXPECT_EQ(entries_of(mat), (Values{0, 3, 3, 5, 1, 7}));
    EXPECT_EQ(times_ones(mat), (Values{8, 0, 7}));

    call(MatSetValue(mat, 2, 1, 9, INSERT_VALUES));
    assemble(mat);
    EXPECT_EQ(times_ones(mat), (Values{8, 0, 9}));
    EXPECT_EQ(values.read(), (Values{3, 5, 9}));
  }
}

TEST(GivenCsr, RefusesBadIndices) {
  Values values(3);
  Mat mat = nullptr;
  const auto create = [&](const Indices& starts, const Indices& columns) {
    return MatCreateSeqAIJCUDAManagedWithArrays(PETSC_COMM_SELF, 3, 4, starts.data(), columns.data(), values.data(),
                                                &mat);
  };
  EXPECT_PETSC_ERROR(create({1, 2, 2, 3}, column), PETSC_ERR_ARG_WRONG, "count from 0");
  EXPECT_PETSC_ERROR(create({0, 9, 2, 3}, column), PETSC_ERR_ARG_WRONG, "must not decrease");
  EXPECT_PETSC_ERROR(create(row_start, {3, 0, 1}), PETSC_ERR_ARG_OUTOFRANGE, "Row 0 has column 0");
  EXPECT_PETSC_ERROR(create(row_start, {0, 3, 4}), PETSC_ERR_ARG_OUTOFRANGE, "Row 2 has column 4");
  EXPECT_EQ(mat, nullptr);
}

TEST(CsrPreallocation, TakesUnsortedAndRepeatedColumnsAndRefusesBadOnes) {
  const PetscInt last = 2 * world_size() - 1;
  const PetscInt first = 2 * world_rank();
  const Indices starts{0, 3, 4};
  const Indices columns{last, 0, last, first};
  const Values values{1, 2, 4, 8};
  const OwnedMat reference = make_mat(MATAIJ, 2, 2, [](PetscInt, PetscInt, Indices&) {});
  call(MatSetOption(reference, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  call(MatSetOption(reference, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  for (int k = 0; k < 4; ++k) call(MatSetValue(reference, first + k / 3, columns[k], values[k], ADD_VALUES));
  assemble(reference);

  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 2, 2, stencil(2));
  call(MatCUDAManagedSetPreallocationCSR(mat, starts.data(), columns.data()));
  call(MatSetValuesCOO(mat, values.data(), INSERT_VALUES));
  const bool errs = world_rank() == 0;
  EXPECT_PETSC_ERROR(MatCUDAManagedSetPreallocationCSR(mat, (errs ? Indices{0, 3, 2} : starts).data(), columns.data()),
                     PETSC_ERR_ARG_WRONG, "not decrease");
  EXPECT_PETSC_ERROR(
      MatCUDAManagedSetPreallocationCSR(mat, starts.data(), (errs ? Indices{0, -1, 0, 0} : columns).data()),
      PETSC_ERR_ARG_OUTOFRANGE, "outside the matrix");
  EXPECT_TRUE(agree(mat, reference));
}

}  // namespace
}  // namespace conformance
