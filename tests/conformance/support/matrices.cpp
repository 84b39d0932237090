#include "conformance/support/matrices.hpp"

#include <petsc/private/matimpl.h>
#include <algorithm>
#include <array>

namespace conformance {

Pattern stencil(PetscInt width) {
  return [width](PetscInt row, PetscInt, Indices& into) {
    into.insert(into.end(), {row - width, row, row + width});
    if (row % width > 0) into.push_back(row - 1);
    if (row % width < width - 1) into.push_back(row + 1);
  };
}

Pattern cube(PetscInt width) {
  return [width](PetscInt row, PetscInt, Indices& into) {
    into.push_back(row);
    for (const PetscInt stride : {PetscInt{1}, width, width * width}) {
      const bool is_last = stride == width * width;
      if (is_last || row / stride % width > 0) into.push_back(row - stride);
      if (is_last || row / stride % width < width - 1) into.push_back(row + stride);
    }
  };
}

Pattern inodes(const Pattern& of_runs) {
  return [of_runs](PetscInt row, PetscInt columns, Indices& into) {
    constexpr std::array<PetscInt, 6> starts{0, 1, 3, 6, 10, 15};
    const auto in_period =
        static_cast<PetscInt>(std::upper_bound(starts.begin(), starts.end(), row % 15) - starts.begin() - 1);
    Indices runs;
    of_runs(row / 15 * 5 + in_period, columns / 3 + 1, runs);
    for (const PetscInt run : runs) {
      if (run < 0) continue;
      for (PetscInt k = starts[run % 5]; k < starts[run % 5 + 1]; ++k) into.push_back(run / 5 * 15 + k);
    }
  };
}

Pattern scattered(PetscInt most) {
  return [most](PetscInt row, PetscInt columns, Indices& into) {
    std::minstd_rand random(static_cast<unsigned>(row) * 2654435761U | 1U);
    into.push_back(row);
    for (auto k = random() % (most + 1); k > 0; --k) into.push_back(static_cast<PetscInt>(random() % columns));
  };
}

OwnedMat make_mat(const char* type, PetscInt rows, PetscInt columns, const Pattern& pattern, Symmetry symmetry) {
  OwnedMat mat;
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, rows, columns, PETSC_DETERMINE, PETSC_DETERMINE));
  call(MatSetType(mat, type));
  call(MatSetUp(mat));
  PetscInt first = 0;
  PetscInt all_columns = 0;
  call(MatGetOwnershipRange(mat, &first, nullptr));
  call(MatGetSize(mat, nullptr, &all_columns));
  for (PetscInt row = first; row < first + rows; ++row) {
    Indices listed;
    pattern(row, all_columns, listed);
    for (const PetscInt column : listed) {
      if (column < 0 || column >= all_columns) continue;
      const PetscInt64 key = symmetry == Symmetry::symmetric ? PetscInt64{row} + column : PetscInt64{row} * 5 + column;
      const PetscReal coupling = -0.5 - static_cast<PetscReal>(key * 37 % 64) / 128;
      call(MatSetValue(mat, row, column, row == column ? static_cast<PetscReal>(listed.size()) - 0.9 : coupling,
                       ADD_VALUES));
    }
  }
  assemble(mat);
  return mat;
}

OwnedMat make_blocked(const char* type, PetscInt block, PetscInt rows, PetscInt columns, const Pattern& pattern) {
  OwnedMat mat;
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, rows * block, columns * block, PETSC_DETERMINE, PETSC_DETERMINE));
  call(MatSetBlockSize(mat, block));
  call(MatSetType(mat, type));
  const Indices room(rows, std::min<PetscInt>(columns, 8));
  const Indices other_room(rows, 0);
  call(MatXAIJSetPreallocation(mat, block, room.data(), other_room.data(), nullptr, nullptr));
  call(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  const PetscInt first = mat->rmap->rstart / block;
  const PetscInt all_columns = mat->cmap->N / block;
  for (PetscInt row = first; row < first + rows; ++row) {
    Indices listed;
    pattern(row, all_columns, listed);
    for (const PetscInt column : listed) {
      if (column < 0 || column >= all_columns) continue;
      Values values(static_cast<std::size_t>(block) * block);
      for (PetscInt k = 0; k < block * block; ++k) {
        const bool is_diagonal = row == column && k / block == k % block;
        values[k] = is_diagonal ? static_cast<PetscReal>(listed.size() * block)
                                : -0.5 - static_cast<PetscReal>((row * 5 + column + k * k) * 37 % 64) / 128;
      }
      call(MatSetValuesBlocked(mat, 1, &row, 1, &column, values.data(), ADD_VALUES));
    }
  }
  assemble(mat);
  return mat;
}

OwnedMat make_dense(const char* type, PetscInt rows, PetscInt all_columns, unsigned seed, PetscInt gap) {
  OwnedMat mat;
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, rows, PETSC_DECIDE, PETSC_DETERMINE, all_columns));
  call(MatSetType(mat, type));
  call(PetscLayoutSetUp(mat->rmap));
  call(MatDenseSetLDA(mat, rows + gap));
  call(MatSetUp(mat));
  Random random = Random(seed).for_rank();
  PetscScalar* array = nullptr;
  const OwnRequest forgotten_at_once;
  call(MatDenseGetArrayWrite(mat, &array));
  for (PetscInt k = 0; k < rows * all_columns; ++k) array[k / rows * (rows + gap) + k % rows] = random.scalar();
  call(MatDenseRestoreArrayWrite(mat, &array));
  return mat;
}

Values columns_of(Mat dense) {
  const PetscInt rows = dense->rmap->n;
  const PetscScalar* array = nullptr;
  PetscInt stride = 0;
  call(MatDenseGetLDA(dense, &stride));
  const OwnRequest forgotten_at_once;
  call(MatDenseGetArrayRead(dense, &array));
  Values all;
  for (PetscInt k = 0; k < rows * dense->cmap->N; ++k) all.push_back(array[k / rows * stride + k % rows]);
  call(MatDenseRestoreArrayRead(dense, &array));
  return all;
}

void assemble(Mat mat) {
  call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
}

std::pair<OwnedVec, OwnedVec> vecs_for(Mat mat, unsigned seed) {
  std::pair<OwnedVec, OwnedVec> vecs;
  call(MatCreateVecs(mat, vecs.first.out(), vecs.second.out()));
  Random random = Random(seed).for_rank();
  assign(vecs.first, random.values(local_size(vecs.first)));
  assign(vecs.second, random.values(local_size(vecs.second)));
  return vecs;
}

Values entries_of(Mat mat) {
  PetscInt first = 0;
  PetscInt end = 0;
  call(MatGetOwnershipRange(mat, &first, &end));
  Values entries;
  for (PetscInt row = first; row < end; ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    call(MatGetRow(mat, row, &count, &columns, &values));
    for (PetscInt k = 0; k < count; ++k)
      entries.insert(entries.end(), {static_cast<PetscReal>(columns[k] % 64), values[k]});
    call(MatRestoreRow(mat, row, &count, &columns, &values));
  }
  return entries;
}

Values products_of(Mat mat) {
  const auto [right, left] = vecs_for(mat);
  const auto [other_right, other_left] = vecs_for(mat, 2);
  Values all;
  const auto keep = [&](PetscErrorCode code, Vec result) {
    call(code);
    for (const PetscScalar value : values_of(result)) all.push_back(value);
  };
  keep(MatMultAdd(mat, right, other_left, other_left), other_left);
  keep(MatMultTransposeAdd(mat, left, other_right, other_right), other_right);
  keep(MatMult(mat, right, other_left), other_left);
  keep(MatMultTranspose(mat, left, other_right), other_right);
  keep(MatMultAdd(mat, right, left, other_left), other_left);
  keep(MatMultTransposeAdd(mat, left, right, other_right), other_right);
  keep(MatResidual(mat, left, right, other_left), other_left);
  return all;
}

testing::AssertionResult agree(Mat actual, Mat expected, double slack) {
  testing::AssertionResult products = agree(products_of(actual), products_of(expected), slack);
  if (!products) return products << " in the products";
  return agree(entries_of(actual), entries_of(expected), slack);
}

}  // namespace conformance
