// What only our dense type has: columns that are our Vecs, and a user's array of any kind.
#include <petsc/private/matimpl.h>

#include "conformance/support/matrices.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

/// The type of a matrix's operation, which depends on PETSc's version.
template <class Operation>
Operation operation_of(PetscErrorCode (*)(Mat, MatOperation, Operation));

OwnedVec column_of(Mat mat, PetscInt column) {
  OwnedVec vec;
  call(MatDenseCUDAManagedCreateColumnVec(mat, column, vec.out()));
  return vec;
}

TEST(Dense, AShellMultipliesItsColumnsWhereTheyAre) {
  const OwnedMat sparse = make_mat(MATAIJCUDAMANAGED, uneven(400), uneven(400), stencil(20), Symmetry::symmetric);
  const OwnedMat columns = make_dense(MATDENSECUDAMANAGED, uneven(400), 3);
  PetscErrorCode (*const apply)(Mat, Vec, Vec) = [](Mat self, Vec x, Vec y) {
    Mat inner = nullptr;
    call(MatShellGetContext(self, &inner));
    return MatMult(inner, x, y);
  };
  OwnedMat shell;
  OwnedMat product;
  OwnedMat expected;
  call(MatCreateShell(PETSC_COMM_WORLD, uneven(400), uneven(400), PETSC_DETERMINE, PETSC_DETERMINE, sparse.get(),
                      shell.out()));
  call(MatShellSetOperation(shell, MATOP_MULT, reinterpret_cast<decltype(operation_of(MatShellSetOperation))>(apply)));
  call(MatMatMult(shell, columns, MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
  const Activity activity;
  call(MatMatMult(shell, columns, MAT_REUSE_MATRIX, PETSC_DETERMINE, product.out()));
  EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
  call(MatMatMult(sparse, columns, MAT_INITIAL_MATRIX, PETSC_DETERMINE, expected.out()));
  EXPECT_TRUE(agree(columns_of(product), columns_of(expected)));
}

TEST(Dense, IsWhatOurVecTypeAsksFor) {
  OwnedMat mat;
  call(MatCreateDenseFromVecType(PETSC_COMM_WORLD, VECCUDAMANAGED, uneven(9), PETSC_DECIDE, PETSC_DETERMINE, 4,
                                 uneven(9) + 2, nullptr, mat.out()));
  EXPECT_TRUE(has_type(mat.get(), world_size() == 1 ? MATSEQDENSECUDAMANAGED : MATMPIDENSECUDAMANAGED));
  EXPECT_TRUE(agree(columns_of(mat), Values(static_cast<std::size_t>(uneven(9)) * 4, 0)));
}

TEST(Dense, ColumnsAndProductsStayOnTheDevice) {
  const OwnedMat sparse = make_mat(MATAIJCUDAMANAGED, uneven(400), uneven(400), stencil(20));
  const OwnedMat x = make_dense(MATDENSECUDAMANAGED, uneven(400), 5);
  OwnedMat y;
  call(MatMatMult(sparse, x, MAT_INITIAL_MATRIX, PETSC_DETERMINE, y.out()));
  const auto work = [&] {
    Vec column = nullptr;
    call(MatDenseGetColumnVec(x, 2, &column));
    call(VecScale(column, 0.5));
    call(MatDenseRestoreColumnVec(x, 2, &column));
    call(MatMatMult(sparse, x, MAT_REUSE_MATRIX, PETSC_DETERMINE, y.out()));
    call(MatAXPY(x, 0.25, y, SAME_NONZERO_PATTERN));
  };
  work();
  const Activity activity;
  work();
  EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
  if (world_size() == 1) EXPECT_TRUE(activity.stayed_on_device());
}

TEST(Dense, ASparseProductTakesAllColumnsInOneLaunch) {
  if (world_size() > 1 || context().options.spmv == SpmvRequest::cusparse)
    GTEST_SKIP() << "Needs one rank and our products";
  const OwnedMat sparse = make_mat(MATAIJCUDAMANAGED, 400, 400, scattered(5));
  const OwnedMat x = make_dense(MATDENSECUDAMANAGED, 400, 16);
  OwnedMat y;
  call(MatMatMult(sparse, x, MAT_INITIAL_MATRIX, PETSC_DETERMINE, y.out()));
  const Activity activity;
  call(MatMatMult(sparse, x, MAT_REUSE_MATRIX, PETSC_DETERMINE, y.out()));
  EXPECT_EQ(activity.launches(), 1U);
}

TEST(Dense, StandsOnTheUsersArrayAndLeavesItsGapsAlone) {
  const PetscInt rows = uneven(7);
  const PetscInt stride = rows + 3;
  for (const Place& place : all_places()) {
    SCOPED_TRACE(name_of(place));
    Values expected = Random(1).values(stride * 2 + rows);
    const UserArray array(place, expected);
    OwnedMat mat;
    call(MatCreateDenseCUDAManagedWithArray(PETSC_COMM_WORLD, rows, PETSC_DETERMINE, 3, stride, array.data(),
                                            mat.out()));
    const OwnedVec last = column_of(mat, 2);
    call(MatScale(mat, 2));
    call(VecShift(last, 1));
    if (rows > 0) call(MatSetValue(mat, mat->rmap->rstart, 1, 5, ADD_VALUES));
    assemble(mat);
    for (PetscInt k = 0; k < stride * 2 + rows; ++k) {
      if (k % stride < rows)
        expected[k] = PetscScalar(2) * expected[k] + PetscScalar(k >= 2 * stride ? 1 : k == stride ? 5 : 0);
    }
    EXPECT_TRUE(agree(array.read(), expected));

    norm_of(last);
    array.write(Values(expected.size(), 1));
    call(MatCUDAManagedMarkModified(mat));
    EXPECT_EQ(norm_of(last), static_cast<PetscReal>(mat->rmap->N));
  }
}

TEST(Dense, AColumnVecChangesTheMatrixAndKeepsItAlive) {
  OwnedMat mat = make_dense(MATDENSECUDAMANAGED, uneven(5), 2);
  const OwnedVec first = column_of(mat, 0);
  const OwnedVec second = column_of(mat, 1);
  const PetscObjectState before = state_number(mat.get());
  call(VecSet(first, 3));
  call(VecCopy(first, second));
  EXPECT_GT(state_number(mat.get()), before);
  EXPECT_TRUE(agree(columns_of(mat), Values(static_cast<std::size_t>(uneven(5)) * 2, 3)));
  call(MatScale(mat, 2));
  mat = {};
  EXPECT_TRUE(all_equal(second, 6));
}

TEST(Dense, APointerThatWasKeptStaysRight) {
  const OwnedMat mat = make_dense(MATDENSECUDAMANAGED, 40, 2);
  PetscScalar* array = nullptr;
  call(MatDenseGetArray(mat, &array));
  PetscScalar* const kept = array;
  call(MatDenseRestoreArray(mat, &array));
  keep_device_busy();
  call(MatZeroEntries(mat));
  EXPECT_EQ(kept[79], PetscScalar(0));
  kept[79] = 4;
  PetscReal norm = 0;
  call(MatNorm(mat, NORM_INFINITY, &norm));
  EXPECT_EQ(norm, 4);
}

TEST(Dense, FactorsInPlaceAsDenseDoes) {
  if (world_size() > 1) GTEST_SKIP() << "Only a sequential dense matrix has factors";
  const auto run = [](const char* type) {
    const OwnedMat mat = make_dense(type, 12, 12);
    call(MatShift(mat, 20));
    const auto [x, b] = vecs_for(mat);
    call(MatSOR(mat, b, 1, SOR_SYMMETRIC_SWEEP, 0, 1, 1, x));
    call(MatScale(mat, 2));
    call(MatLUFactor(mat, nullptr, nullptr, nullptr));
    call(MatSolve(mat, x, b));
    return values_of(b);
  };
  EXPECT_TRUE(agree(run(MATDENSECUDAMANAGED), run(MATDENSE)));
}

TEST(Dense, RefusesMisuse) {
  const OwnedMat mat = make_dense(MATDENSECUDAMANAGED, 4, 2);
  const Values before = columns_of(mat);
  Values array(8);
  Mat made = nullptr;
  Vec vec = nullptr;
  EXPECT_PETSC_ERROR(MatCreateDenseCUDAManagedWithArray(PETSC_COMM_WORLD, 4, PETSC_DETERMINE, 2,
                                                        world_rank() == 0 ? 3 : 4, array.data(), &made),
                     PETSC_ERR_ARG_OUTOFRANGE, "leading dimension");
  EXPECT_PETSC_ERROR(MatCreateDenseCUDAManagedWithArray(PETSC_COMM_WORLD, 4, PETSC_DETERMINE, 2, 4, nullptr, &made),
                     PETSC_ERR_ARG_WRONG, "NULL");
  EXPECT_PETSC_ERROR(MatDenseCUDAManagedCreateColumnVec(mat, 2, &vec), PETSC_ERR_ARG_OUTOFRANGE, "Column 2");
  EXPECT_PETSC_ERROR(MatDenseCUDAManagedCreateColumnVec(make_dense(MATDENSE, 4, 2), 0, &vec), PETSC_ERR_ARG_NOTSAMETYPE,
                     "not densecudamanaged");
  EXPECT_PETSC_ERROR(MatDenseSetLDA(mat, 9), PETSC_ERR_ORDER, "LDA");
  call(MatDenseGetColumnVecRead(mat, 0, &vec));
  Vec second = nullptr;
  EXPECT_PETSC_ERROR(MatDenseGetColumnVec(mat, 1, &second), PETSC_ERR_ORDER, "MatDenseRestoreColumnVec");
  EXPECT_PETSC_ERROR(MatDensePlaceArray(mat, array.data()), PETSC_ERR_ORDER, "MatDenseRestoreColumnVec");
  call(MatDenseRestoreColumnVecRead(mat, 0, &vec));
  EXPECT_TRUE(agree(columns_of(mat), before));
}

}  // namespace

}  // namespace conformance
