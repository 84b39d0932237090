// Many objects, and large ones. These run only with -load.
#include <malloc.h>

#include <chrono>
#include <numeric>

#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

class Load : public testing::Test {
 protected:
  void SetUp() override {
    PetscBool asked = PETSC_FALSE;
    call(PetscOptionsHasName(nullptr, nullptr, "-load", &asked));
    if (!asked || world_size() > 1) GTEST_SKIP() << "Needs -load, on one rank";
  }
  static bool has_gibibytes(std::size_t count) {
    return device().platform.is_gpu && device().platform.memory_bytes >> 30 >= count;
  }
};

/// Of the heap, and of the pool where that is not on the heap.
double bytes_held() {
  const struct mallinfo2 heap = mallinfo2();
  const std::size_t pool = device().platform.is_gpu ? counters().bytes_in_use + device().pool.cached_bytes() : 0;
  return static_cast<double>(heap.uordblks + heap.hblkhd + pool);
}

TEST_F(Load, MemoryIsFlatOverManyRounds) {
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 64, 64, stencil(8), Symmetry::symmetric);
  const Solver solver(mat, "-ksp_type fusedcg -pc_type jacobi -ksp_max_it 3");
  const OwnedVec original = ours(Values(200, 1));
  double warm = 0;
  for (int round = 0; round < 100'000; ++round) {
    if (round == 1000) warm = bytes_held();
    const OwnedVec whole = duplicate(original);
    OwnedVec x;
    call(VecCUDAManagedCreateSlice(whole, round % 100, 64, x.out()));
    call(KSPSolve(solver.ksp, solver.b, x));
  }
  EXPECT_LT(bytes_held() - warm, 1 << 16);
}

/// On a GPU this chain of rows takes more than a second, and so several launches.
TEST_F(Load, ALongEliminationGoesOnFromTurnToTurn) {
  const Pattern line = [](PetscInt row, PetscInt, Indices& into) { into = {row - 1, row, row + 1}; };
  for (const PetscInt block : {1, 2}) {
    const auto run = [&](const char* type) {
      const PetscInt rows = has_gibibytes(1) ? 600'000 : 600;
      const OwnedMat mat = make_blocked(type, block, rows, rows, line);
      const Solver solver(mat, "-ksp_type preonly -pc_type ilu");
      solver.solve();
      return values_of(solver.x);
    };
    EXPECT_TRUE(
        agree(run(block == 1 ? MATAIJCUDAMANAGED : MATBAIJCUDAMANAGED), run(block == 1 ? MATAIJ : MATBAIJ), 100));
  }
}

TEST_F(Load, ATinyVecTakesAtMostAPageMoreThanAStandardOne) {
  constexpr int count = 100'000;
  const auto bytes_each = [](const char* type) {
    std::vector<OwnedVec> vecs(count);
    const double before = bytes_held();
    auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < count; ++k) {
      call(VecCreate(PETSC_COMM_SELF, vecs[k].out()));
      call(VecSetSizes(vecs[k], 10, 10));
      call(VecSetType(vecs[k], type));
      call(VecSet(vecs[k], static_cast<PetscReal>(k)));
      if ((k + 1) % (count / 4) != 0) continue;
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      std::cout << type << ": " << k + 1 << " Vecs in " << time.count() << " s\n";
    }
    const double each = (bytes_held() - before) / count;
    std::cout << type << ": " << each << " bytes each\n";
    EXPECT_TRUE(all_equal(vecs.back(), count - 1));
    return each;
  };
  const double standard = bytes_each(VECSEQ);
  EXPECT_LE(bytes_each(VECCUDAMANAGED) - standard, 4096);
}

TEST_F(Load, AVecMayPassFourGibibytes) {
  if (!has_gibibytes(16)) GTEST_SKIP() << "Needs a GPU with 16 GiB";
  constexpr PetscInt size = (PetscInt{1} << 29) / (PetscInt{sizeof(PetscScalar)}) * 8 + 1001;
  OwnedVec x;
  OwnedVec last;
  call(VecCreateCUDAManaged(PETSC_COMM_SELF, size, size, x.out()));
  const OwnedVec y = duplicate(x);
  call(VecCUDAManagedCreateSlice(x, size - 1, 1, last.out()));
  call(VecSet(x, 1));
  call(VecSet(last, 5));
  call(VecAXPY(y, 2, x));
  PetscScalar dot = 0;
  PetscInt where = 0;
  PetscReal largest = 0;
  call(VecDot(x, y, &dot));
  call(VecMax(y, &where, &largest));
  EXPECT_TRUE(agree({dot}, {2 * (static_cast<PetscReal>(size) + 24)}));
  EXPECT_EQ(where, size - 1);
  EXPECT_EQ(largest, 10);
}

TEST_F(Load, AMatrixMayHaveOverABillionEntries) {
  if (!has_gibibytes(40)) GTEST_SKIP() << "Needs a GPU with 40 GiB";
  constexpr PetscInt length = 64;
  constexpr PetscInt rows = (1 << 24) + 1001;
  constexpr PetscInt entries = rows * length;
  OwnedVec values;
  call(VecCreateCUDAManaged(PETSC_COMM_SELF, entries, entries, values.out()));
  call(VecSet(values, 1));
  PetscScalar* array = nullptr;
  call(VecCUDAManagedGetArray(values, &array));
  Indices row_start(rows + 1);
  Indices column(entries);
  for (PetscInt row = 0; row < rows; ++row) {
    row_start[row + 1] = (row + 1) * length;
    std::iota(column.begin() + row_start[row], column.begin() + row_start[row + 1], row);
  }
  {
    OwnedMat mat;
    call(MatCreateSeqAIJCUDAManagedWithArrays(PETSC_COMM_SELF, rows, rows + length - 1, row_start.data(), column.data(),
                                              array, mat.out()));
    OwnedVec x;
    OwnedVec y;
    call(MatCreateVecs(mat, x.out(), y.out()));
    call(VecSet(x, 1));
    call(VecSetValue(x, rows + length - 2, 8, INSERT_VALUES));  // Only the very last entry meets it.
    call(MatMult(mat, x, y));
    Values expected(rows, length);
    expected.back() += 7;
    EXPECT_TRUE(agree(values_of(y), expected));
  }
  call(VecCUDAManagedRestoreArray(values, &array));
}

}  // namespace
}  // namespace conformance
