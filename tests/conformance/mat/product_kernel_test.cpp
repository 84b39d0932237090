// The kernel for matrix products, and its memory.
#include "conformance/support/matrices.hpp"
#include "kernels/sparse/matrix_product.hpp"

namespace conformance {
namespace {

TEST(ProductKernel, TakesARangeOfColumns) {
  using Numbers = std::vector<std::int32_t>;
  const Numbers starts{0, 2, 2, 5};
  const Numbers columns{0, 2, 0, 1, 2};
  const std::vector<Scalar> values{1, 2, 3, 4, 5};
  const SparseValues factor{{3, 3, 5, starts.data(), columns.data()}, values.data()};
  const auto expect_square = [&](std::int32_t first, std::int32_t end, const Numbers& c_starts,
                                 const Numbers& c_columns, const std::vector<Scalar>& expected) {
    std::vector<Scalar> c(expected.size(), -1);
    const MultiplyMatrices kernel{
        factor, factor, {3, end, c_starts.back(), c_starts.data(), c_columns.data()}, c.data(), first};
    run_serial(kernel);
    EXPECT_TRUE(c == expected);
  };
  expect_square(0, 3, {0, 3, 3, 6}, {0, 1, 2, 0, 1, 2}, {7, 8, 12, 18, 20, 31});
  expect_square(0, 2, {0, 2, 2, 4}, {0, 1, 0, 1}, {7, 8, 18, 20});
  expect_square(2, 3, {0, 1, 1, 2}, {2, 2}, {12, 31});
}

TEST(ProductKernel, ASquareIsAijsHoweverLongItsRows) {
  constexpr PetscInt rows = 3000;
  // The first row meets more columns than its threads can hash, and then more than a whole block can.
  for (const PetscInt length : {3, 200, 2500}) {
    const Pattern pattern = [length](PetscInt row, PetscInt columns, Indices& into) {
      for (PetscInt k = 0; k < (row == 0 ? length : 3); ++k) into.push_back((row + k * (row == 0 ? 1 : 37)) % columns);
    };
    const auto square = [&](const char* type) {
      const OwnedMat mat = make_mat(type, rows, rows, pattern);
      OwnedMat result;
      call(MatMatMult(mat, mat, MAT_INITIAL_MATRIX, PETSC_DETERMINE, result.out()));
      return result;
    };
    EXPECT_TRUE(agree(square(MATAIJCUDAMANAGED), square(MATAIJ), 100)) << length;
  }
}

TEST(ProductKernel, ASquareKeepsLittleMoreThanItsEntries) {
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 4000, 4000, stencil(20));
  products_of(mat);
  const Counters::Count before = counters().bytes_in_use;
  OwnedMat square;
  call(MatMatMult(mat, mat, MAT_INITIAL_MATRIX, PETSC_DETERMINE, square.out()));
  MatInfo info;
  call(MatGetInfo(square, MAT_LOCAL, &info));
  // In parallel each factor's rows are joined in a copy, which here is as large as the result.
  const double entry_bytes = (world_size() > 1 ? 2.5 : 1.4) * (sizeof(Scalar) + sizeof(std::int32_t));
  EXPECT_LT(static_cast<double>(counters().bytes_in_use - before), entry_bytes * info.nz_used);
}

}  // namespace

}  // namespace conformance
