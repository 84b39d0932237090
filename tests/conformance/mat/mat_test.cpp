#include <petsc/private/petscimpl.h>

#include "conformance/support/matrices.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

using testing::EndsWith;

constexpr PetscInt n = 900;

OwnedMat grid(const char* type) { return make_mat(type, uneven(n), uneven(n), stencil(30)); }

TEST(Mat, MakesOurVecs) {
  const auto [right, left] = vecs_for(grid(MATAIJCUDAMANAGED));
  EXPECT_THAT(object(right.get())->type_name, EndsWith(VECCUDAMANAGED));
  EXPECT_THAT(object(left.get())->type_name, EndsWith(VECCUDAMANAGED));
}

TEST(Mat, WarmProductsStayOnTheDevice) {
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const auto [x, y] = vecs_for(mat);
  const OwnedVec z = duplicate(y);
  const auto work = [&, &x = x, &y = y] {
    call(MatMult(mat, x, y));
    call(MatMultTransposeAdd(mat, x, y, z));
    call(MatResidual(mat, y, x, z));
    call(MatGetDiagonal(mat, z));
  };
  work();
  const Activity activity;
  work();
  EXPECT_TRUE(activity.stayed_on_device());
}

TEST(Mat, AReusedProductIsOursAndFollowsAShrunkPattern) {
  for (const auto multiply : {MatPtAP, MatMatMult, MatTransposeMatMult}) {
    const auto run = [&](const char* type) {
      const OwnedMat a = grid(type);
      const OwnedMat b = grid(type);
      OwnedMat product;
      call(multiply(a, b, MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
      EXPECT_THAT(object(product.get())->type_name, EndsWith(type));
      Mat reused = product;
      for (const PetscInt row : {0, 7}) {
        call(MatZeroRows(a, world_rank() == 0 ? 1 : 0, &row, 9, nullptr, nullptr));
        call(multiply(a, b, MAT_REUSE_MATRIX, PETSC_DETERMINE, &reused));
      }
      return products_of(product);
    };
    const Values ours = run(MATAIJCUDAMANAGED);
    const OwnedMat a = grid(MATAIJ);  // `aij` cannot reuse every one of these, so it makes them anew.
    for (const PetscInt row : {0, 7}) call(MatZeroRows(a, world_rank() == 0 ? 1 : 0, &row, 9, nullptr, nullptr));
    OwnedMat expected;
    call(multiply(a, grid(MATAIJ), MAT_INITIAL_MATRIX, PETSC_DETERMINE, expected.out()));
    EXPECT_TRUE(agree(ours, products_of(expected), 10));
  }
}

TEST(Mat, ATripleProductMayHaveAFactorOfBlocks) {
  const OwnedMat plain = grid(MATAIJ);
  OwnedMat expected;
  call(MatMatMatMult(plain, plain, plain, MAT_INITIAL_MATRIX, PETSC_DETERMINE, expected.out()));
  for (std::size_t place = 0; place < 3; ++place) {
    std::array factors{grid(MATAIJCUDAMANAGED), grid(MATAIJCUDAMANAGED), grid(MATAIJCUDAMANAGED)};
    factors[place] = grid(MATBAIJCUDAMANAGED);
    OwnedMat product;
    call(MatMatMatMult(factors[0], factors[1], factors[2], MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
    EXPECT_TRUE(agree(product, expected, 10)) << place;
  }
}

TEST(Mat, KeepsItsValuesOnceInAtMost16BytesEach) {
  if (world_size() > 1) GTEST_SKIP() << "Counts the bytes of one block";
  const Counters::Count before = counters().bytes_in_use;
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 9000, 9000, scattered(12));
  {
    const auto [x, y] = vecs_for(mat);
    call(MatMult(mat, x, y));
  }
  MatInfo info;
  call(MatGetInfo(mat, MAT_LOCAL, &info));
  const double per_entry = static_cast<double>(counters().bytes_in_use - before) / info.nz_used;
  EXPECT_LE(per_entry, sizeof(PetscScalar) + (context().options.spmv == SpmvRequest::cusparse ? 10 : 8));
  if (!device().one_address()) return;
  const Counters::Count copied = counters().copied();
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetArray(mat, &values));
  EXPECT_NE(device().runtime->classify(values).kind, PointerInfo::Kind::heap);
  call(MatSeqAIJRestoreArray(mat, &values));
  EXPECT_EQ(counters().copied(), copied);
}

TEST(Mat, ValuesMayBeOverwrittenRightAfterAProduct) {
  if (world_size() > 1) GTEST_SKIP() << "The array is for one block";
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const auto [x, y] = vecs_for(mat);
  call(MatMult(mat, x, y));
  const Values expected = values_of(y);
  keep_device_busy();
  call(MatMult(mat, x, y));
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetCSRAndMemType(mat, nullptr, nullptr, &values, nullptr));  // As PETSc does: with no word to us.
  std::fill_n(values, 4 * n, 0);
  EXPECT_EQ(values_of(y), expected);
}

TEST(Mat, LeavesTheUsersArraysWhereTheyAre) {
  Indices row_start{0, 1, 3};
  Indices column{0, 0, 1};
  Values values{1, 2, 3};
  OwnedMat mat;
  call(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 2, 2, row_start.data(), column.data(), values.data(), mat.out()));
  call(MatConvert(mat, MATAIJCUDAMANAGED, MAT_INPLACE_MATRIX, mat.out()));
  const auto [x, y] = vecs_for(mat);
  call(VecSet(x, 1));
  call(MatMult(mat, x, y));
  call(MatScale(mat, 2));
  EXPECT_EQ(values, (Values{2, 4, 6}));
  values[0] = 7;
  call(PetscObjectStateIncrease(object(mat.get())));
  call(MatMult(mat, x, y));
  EXPECT_EQ(values_of(y), (Values{7, 10}));
}

TEST(Mat, CanBePreallocatedAgainAndReset) {
  const auto refill = [](const char* type) {
    OwnedMat mat = grid(type);
    products_of(mat);
    call(MatXAIJSetPreallocation(mat, 1, Indices(uneven(n), 3).data(), Indices(uneven(n), 3).data(), nullptr, nullptr));
    PetscInt first = 0;
    PetscInt end = 0;
    call(MatGetOwnershipRange(mat, &first, &end));
    for (const PetscInt reach : {1, 2}) {
      if (reach == 2) call(MatResetPreallocation(mat));
      for (PetscInt row = first; row < end; ++row) {
        for (PetscInt k = 0; k < reach; ++k) call(MatSetValue(mat, row, row - 7 * k, 2, INSERT_VALUES));
      }
      assemble(mat);
      products_of(mat);
    }
    return mat;
  };
  EXPECT_TRUE(agree(refill(MATAIJCUDAMANAGED), refill(MATAIJ)));
}

TEST(Mat, MultipliesVecsOfOtherTypesAndDenseMatrices) {
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const OwnedMat reference = grid(MATAIJ);
  const auto [x, expected] = vecs_for(reference);
  call(MatMult(reference, x, expected));
  for (const char* in : {VECSTANDARD, VECCUDAMANAGED}) {
    for (const char* out : {VECSTANDARD, VECCUDAMANAGED}) {
      for (Mat a : {mat.get(), reference.get()}) {
        const OwnedVec y = make_vec(out, Values(uneven(n)));
        call(MatMult(a, make_vec(in, values_of(x)), y));
        EXPECT_TRUE(agree(y, expected)) << in << " to " << out;
      }
    }
  }
  const OwnedMat dense = make_mat(MATDENSE, uneven(n), 2, scattered(2));
  std::array<OwnedMat, 2> products;
  call(MatMatMult(mat, dense, MAT_INITIAL_MATRIX, PETSC_DETERMINE, products[0].out()));
  call(MatMatMult(reference, dense, MAT_INITIAL_MATRIX, PETSC_DETERMINE, products[1].out()));
  EXPECT_TRUE(agree(entries_of(products[0]), entries_of(products[1])));
}

TEST(Mat, ConvertsToTheKindAskedFor) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  const OwnedMat reference = make_mat(MATAIJ, 30, 30, scattered(3));
  OwnedMat mat = make_mat(MATAIJ, 30, 30, scattered(3));
  for (const char* type : {MATMPIAIJCUDAMANAGED, MATSEQAIJCUDAMANAGED, MATMPIAIJCUDAMANAGED}) {
    call(MatConvert(mat, type, MAT_INPLACE_MATRIX, mat.out()));
    EXPECT_TRUE(has_type(mat.get(), type));
    EXPECT_TRUE(agree(mat, reference));
  }
}

TEST(Mat, WritesAndReadsAijFiles) {
  const ScratchFile mine;
  const ScratchFile theirs;
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const OwnedMat reference = grid(MATAIJ);
  for (Mat each : {mat.get(), reference.get()}) {
    products_of(each);
    call(MatScale(each, 2));
  }
  call(MatView(mat, mine.open(FILE_MODE_WRITE)));
  call(MatView(reference, theirs.open(FILE_MODE_WRITE)));
  EXPECT_TRUE(mine.contents() == theirs.contents());
  call(MatZeroEntries(mat));
  call(MatLoad(mat, theirs.open(FILE_MODE_READ)));
  EXPECT_TRUE(agree(mat, reference));
  if (world_size() > 1) return;
  theirs.truncate();
  EXPECT_PETSC_ERROR(MatLoad(mat, theirs.open(FILE_MODE_READ)), PETSC_ERR_FILE_READ, "");
}

TEST(Mat, RefusesAResultThatOverlapsTheInput) {
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, n, n, stencil(30));
  const auto [x, y] = vecs_for(mat);
  OwnedVec alias;
  call(VecCUDAManagedCreateSlice(x, 0, n, alias.out()));
  EXPECT_PETSC_ERROR(MatMult(mat, x, alias), PETSC_ERR_ARG_WRONG, "overlaps");
}

}  // namespace
}  // namespace conformance
