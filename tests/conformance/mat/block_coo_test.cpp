// COO assembly of BAIJ, by single entries and by whole blocks.
#include <petsc/private/matimpl.h>

#include "conformance/support/matrices.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

OwnedMat empty(const char* type, PetscInt size, PetscInt block = 0) {
  OwnedMat mat;
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  if (block > 0) call(MatSetBlockSize(mat, block));
  call(MatSetType(mat, type));
  return mat;
}

/// Blocks from anywhere, some repeated and some to be left out.
struct BlockList {
  BlockList(PetscInt block_size, PetscInt own_blocks) : block(block_size), size(own_blocks * block_size) {
    PetscInt all = PETSC_DETERMINE;
    call(PetscSplitOwnership(PETSC_COMM_WORLD, &own_blocks, &all));
    Random random = Random(3).for_rank();
    for (int k = 0; k < 60; ++k) {
      rows.push_back(random.below(all + 1) - 1);
      columns.push_back(random.one_in(3) ? rows.back() : random.below(all + 1) - 1);
    }
    values = random.values(60 * block * block);
  }

  OwnedMat by_set_values(bool by_rows) const {
    OwnedMat mat = empty(MATBAIJ, size, block);
    call(MatXAIJSetPreallocation(mat, block, nullptr, nullptr, nullptr, nullptr));
    call(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto [row, column] = entry(k, by_rows);
      call(MatSetValue(mat, row, column, values[k], ADD_VALUES));
    }
    assemble(mat);
    return mat;
  }

  std::pair<PetscInt, PetscInt> entry(std::size_t k, bool by_rows) const {
    const std::size_t listed = k / block / block;
    const auto slow = static_cast<PetscInt>(k / block % block);
    const auto fast = static_cast<PetscInt>(k % block);
    return {rows[listed] * block + (by_rows ? slow : fast), columns[listed] * block + (by_rows ? fast : slow)};
  }

  PetscErrorCode preallocate(Mat mat, PetscCUDAManagedOrder order = PETSC_CUDAMANAGED_ROW_MAJOR) const {
    return MatCUDAManagedSetPreallocationCOOBlocked(mat, block, order, static_cast<PetscCount>(rows.size()),
                                                    rows.data(), columns.data());
  }

  PetscInt block, size;
  Indices rows, columns;
  Values values;
};

TEST(BlockCoo, TakesWholeBlocksInEitherOrderFromAnyMemory) {
  for (const PetscInt block : {1, 3, 9}) {
    for (const bool by_rows : {false, true}) {
      const BlockList list(block, uneven(6));
      const OwnedMat reference = list.by_set_values(by_rows);
      const OwnedMat mat = empty(MATBAIJCUDAMANAGED, list.size, by_rows ? block : 0);
      call(list.preallocate(mat, by_rows ? PETSC_CUDAMANAGED_ROW_MAJOR : PETSC_CUDAMANAGED_COLUMN_MAJOR));
      for (const Place& place : all_places()) {
        call(MatSetValuesCOO(mat, UserArray(place, list.values).data(), INSERT_VALUES));
        EXPECT_TRUE(agree(mat, reference)) << block << ", " << name_of(place);
      }
      call(MatSetValuesCOO(mat, list.values.data(), ADD_VALUES));
      call(MatScale(reference, 2));
      EXPECT_TRUE(agree(mat, reference)) << block;
    }
  }
}

TEST(BlockCoo, TakesSingleEntriesAndRefillsOnTheDevice) {
  const BlockList list(4, uneven(6));
  Indices rows;
  Indices columns;
  for (std::size_t k = 0; k < list.values.size(); ++k)
    std::tie(rows.emplace_back(), columns.emplace_back()) = list.entry(k, true);
  const OwnedMat mat = empty(MATBAIJCUDAMANAGED, list.size, 4);
  call(MatSetPreallocationCOO(mat, static_cast<PetscCount>(rows.size()), rows.data(), columns.data()));
  const UserArray values(MemoryKind::device, list.values);
  call(MatSetValuesCOO(mat, values.data(), INSERT_VALUES));
  const Activity activity;
  call(MatSetValuesCOO(mat, values.data(), INSERT_VALUES));
  EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
  EXPECT_TRUE(agree(mat, list.by_set_values(true)));
}

TEST(BlockCoo, RefusesBadInputAndKeepsTheMatrix) {
  const BlockList list(3, uneven(6));
  const OwnedMat mat = empty(MATBAIJCUDAMANAGED, list.size);
  BlockList bad = list;
  bad.block = 7;
  EXPECT_PETSC_ERROR(bad.preallocate(mat), PETSC_ERR_ARG_SIZ, "must divide");
  call(list.preallocate(mat));
  call(MatSetValuesCOO(mat, list.values.data(), INSERT_VALUES));

  bad.block = 0;
  EXPECT_PETSC_ERROR(bad.preallocate(mat), PETSC_ERR_ARG_OUTOFRANGE, "must be positive");
  bad.block = 2;
  EXPECT_PETSC_ERROR(bad.preallocate(mat), PETSC_ERR_ARG_SIZ, "the matrix's is 3");
  EXPECT_PETSC_ERROR(list.preallocate(mat, static_cast<PetscCUDAManagedOrder>(-1)), PETSC_ERR_ARG_OUTOFRANGE,
                     "order");  // NOLINT(*EnumCastOutOfRange)
  EXPECT_PETSC_ERROR(MatCUDAManagedSetPreallocationCOOBlocked(mat, 3, PETSC_CUDAMANAGED_ROW_MAJOR, 1, nullptr, nullptr),
                     PETSC_ERR_ARG_WRONG, "NULL");
  for (const bool is_row : {false, true}) {
    bad = list;
    if (world_rank() == 0)
      std::tie(bad.rows[0], bad.columns[0]) = std::pair(is_row ? mat->rmap->N / 3 : 0, is_row ? 0 : mat->cmap->N / 3);
    EXPECT_PETSC_ERROR(bad.preallocate(mat), PETSC_ERR_ARG_OUTOFRANGE, "");
  }
  EXPECT_PETSC_ERROR(list.preallocate(empty(MATAIJCUDAMANAGED, list.size)), PETSC_ERR_ARG_NOTSAMETYPE,
                     "not baijcudamanaged");

  const OwnedMat reference = list.by_set_values(true);
  EXPECT_TRUE(agree(mat, reference));
  call(MatSetValuesCOO(mat, list.values.data(), INSERT_VALUES));
  EXPECT_TRUE(agree(mat, reference));
}

}  // namespace

}  // namespace conformance
