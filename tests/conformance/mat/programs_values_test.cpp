// A program may use a pointer to a matrix's values whenever it has control. Every copy of them must follow.
#include <unistd.h>

#include <cstdio>

#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

class ProgramsValues : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  }

  static constexpr PetscInt size = 144;
  static constexpr PetscInt some_entries = 3 * size;
};

TEST_F(ProgramsValues, EveryUseFollowsAnOpenOrKeptPointer) {
  const auto run = [](const char* type, bool restores) {
    const OwnedMat mat = make_mat(type, size, size, stencil(12));
    const auto [x, y] = vecs_for(mat);
    const Solver solver(mat, concat("-pc_type sor -ksp_norm_type none -ksp_max_it 2 -ksp_type ",
                                    type == std::string_view(MATAIJ) ? "bcgs" : "fusedbcgs"));
    PetscScalar* values = nullptr;
    call(MatSeqAIJGetArray(mat, &values));
    PetscScalar* open = values;
    if (restores) call(MatSeqAIJRestoreArray(mat, &open));
    const PetscInt* row_start = nullptr;
    const PetscInt* column = nullptr;
    call(MatSeqAIJGetCSRAndMemType(mat, &row_start, &column, nullptr, nullptr));
    Values seen;
    const auto see = [&](const Values& more) { seen.insert(seen.end(), more.begin(), more.end()); };
    for (int round = 0; round < 3; ++round) {
      see(products_of(mat));
      call(MatSOR(mat, x, 1, MatSORType(SOR_SYMMETRIC_SWEEP | SOR_ZERO_INITIAL_GUESS), 0, 1, 1, y));
      see(values_of(y));
      solver.solve();
      see(values_of(solver.x));
      if (round == 1) call(MatScale(mat, 3));
      see({values, values + some_entries});
      for (PetscInt row = 0; row < size; ++row) {  // `aij` keeps the inverse of the diagonal, so that stays.
        for (PetscInt k = row_start[row]; k < row_start[row + 1]; ++k) values[k] *= column[k] == row ? 1 : 0.5;
      }
    }
    if (!restores) call(MatSeqAIJRestoreArray(mat, &open));
    return seen;
  };
  for (const bool restores : {false, true})
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, restores), run(MATAIJ, restores), 100)) << restores;
}

TEST_F(ProgramsValues, APointerFromBeforeTheAssemblyStaysGood) {
  for (const char* options : {"-mat_type aijcudamanaged", "-cudamanaged -cudamanaged_min_rows 0"}) {
    const ScopedOptions scope(options);
    OwnedMat mat;
    call(MatCreateFromOptions(PETSC_COMM_SELF, nullptr, 1, size, size, size, size, mat.out()));
    call(MatSeqAIJSetPreallocation(mat, 1, nullptr));
    PetscScalar* values = nullptr;
    call(MatSeqAIJGetArray(mat, &values));
    PetscScalar* open = values;
    call(MatSeqAIJRestoreArray(mat, &open));
    for (PetscInt row = 0; row < size; ++row) call(MatSetValue(mat, row, row, 1, INSERT_VALUES));
    assemble(mat);
    call(MatScale(mat, 2));
    EXPECT_EQ(values[4], PetscReal(2));
    values[5] = 7;
    PetscReal largest = 0;
    call(MatNorm(mat, NORM_INFINITY, &largest));
    EXPECT_EQ(largest, 7) << options;
  }
}

TEST_F(ProgramsValues, ASystemCallMayReadThem) {
  const auto written = [](const char* type) {
    const OwnedMat mat = make_mat(type, size, size, stencil(12));
    const PetscScalar* values = nullptr;
    call(MatSeqAIJGetArrayRead(mat, &values));
    const PetscScalar* const kept = values;
    call(MatSeqAIJRestoreArrayRead(mat, &values));
    call(MatScale(mat, 3));
    if (sim() && device().one_address())
      static_cast<void>(Values(kept, kept + some_entries));  // Its pages need a touch.
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
    Values back(some_entries);
    constexpr auto bytes = static_cast<ssize_t>(some_entries * sizeof(PetscScalar));
    EXPECT_EQ(write(fileno(file.get()), kept, bytes), bytes);
    EXPECT_EQ(pread(fileno(file.get()), back.data(), bytes, 0), bytes);
    return back;
  };
  EXPECT_TRUE(agree(written(MATAIJCUDAMANAGED), written(MATAIJ)));
}

TEST_F(ProgramsValues, ADenseMatrixFollowsAKeptPointer) {
  const auto run = [](const char* type) {
    const OwnedMat mat = make_dense(type, 30, 4);
    PetscScalar* array = nullptr;
    call(MatDenseGetArray(mat, &array));
    PetscScalar* const kept = array;
    call(MatDenseRestoreArray(mat, &array));
    call(MatScale(mat, 2));
    kept[7] += kept[100];
    return products_of(mat);
  };
  EXPECT_TRUE(agree(run(MATDENSECUDAMANAGED), run(MATDENSE)));
}

}  // namespace
}  // namespace conformance
