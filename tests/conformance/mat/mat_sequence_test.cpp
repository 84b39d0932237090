// Seeded sequences of Mat calls, on `aij` and `baij` and on our types for them.
#include "conformance/mat/sequence.hpp"

namespace conformance {
namespace {

bool has_blocks(const Call& c) { return std::strstr(c.type, MATBAIJ) != nullptr; }

/// A matrix whose pattern is part of this one's.
OwnedMat diagonal_of(const Call& c) {
  const PetscInt size = c.mat->rmap->n;
  const PetscInt block = c.mat->rmap->bs;
  return has_blocks(c) ? make_blocked(c.type, block, size / block, size / block, scattered(0))
                       : make_mat(c.type, size, size, scattered(0));
}

void add_entries(Call& c) {
  call(MatSetOption(c.mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  call(MatSetOption(c.mat, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  const bool anywhere = c.random.one_in(2);
  const Indices rows = c.some_rows();
  Random mine = c.random.for_rank();
  for (const PetscInt row : rows)
    call(MatSetValue(c.mat, row, anywhere ? mine.below(c.rows()) : row, 0.25, ADD_VALUES));
  assemble(c.mat);
}

void write_array(Call& c) {
  Mat block = c.mat;
  if (world_size() > 1) call(MatMPIAIJGetSeqAIJ(c.mat, &block, nullptr, nullptr));
  MatInfo info;
  call(MatGetInfo(block, MAT_LOCAL, &info));
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetArray(block, &values));
  std::for_each_n(values, static_cast<PetscInt>(info.nz_used), [](PetscScalar& value) { value += 0.125; });
  call(MatSeqAIJRestoreArray(block, &values));
}

void zero_rows(Call& c) {
  const Indices rows = c.some_rows();
  const auto [x, b] = c.vecs();
  const bool with_vecs = c.random.one_in(2);
  const bool with_columns = c.random.one_in(2);
  call(MatSetOption(c.mat, MAT_KEEP_NONZERO_PATTERN, c.random.one_in(5) ? PETSC_FALSE : PETSC_TRUE));
  call((with_columns ? MatZeroRowsColumns : MatZeroRows)(c.mat, static_cast<PetscInt>(rows.size()), rows.data(), 2,
                                                         with_vecs ? x.get() : nullptr, with_vecs ? b.get() : nullptr));
  c.results = values_of(b);
}

void add_matrix(Call& c) {
  switch (c.random.below(3)) {
    case 0: return call(MatAXPY(c.mat, 0.5, c.copy(), SAME_NONZERO_PATTERN));
    case 1: return call(MatAXPY(c.mat, 0.5, diagonal_of(c), SUBSET_NONZERO_PATTERN));
    default: return call(MatAXPY(c.mat, 0.5, diagonal_of(c), DIFFERENT_NONZERO_PATTERN));
  }
}

void copy_matrix(Call& c) {
  OwnedMat other = c.copy(c.random.one_in(2) ? MAT_DO_NOT_COPY_VALUES : MAT_SHARE_NONZERO_PATTERN);
  c.results = products_of(other);
  if (c.random.one_in(2)) {
    call(MatCopy(diagonal_of(c), other, SUBSET_NONZERO_PATTERN));
  } else {
    call(MatCopy(c.mat, other, SAME_NONZERO_PATTERN));
  }
  for (const PetscScalar value : products_of(other)) c.results.push_back(value);
}

void convert_and_back(Call& c) {
  if (c.random.one_in(2)) {
    call(MatConvert(c.mat, MATAIJ, MAT_INPLACE_MATRIX, c.mat.out()));
    call(MatScale(c.mat, 0.5));
    call(MatConvert(c.mat, c.type, MAT_INPLACE_MATRIX, c.mat.out()));
    return;
  }
  OwnedMat blocked;
  OwnedMat back;
  call(MatConvert(c.mat, MATBAIJ, MAT_INITIAL_MATRIX, blocked.out()));
  call(MatConvert(blocked, c.type, MAT_INITIAL_MATRIX, back.out()));
  c.results = products_of(back);
}

void multiply_matrices(Call& c) {
  const auto function = std::array{MatMatMult, MatTransposeMatMult, MatPtAP}[c.random.below(3)];
  PetscInt size = 0;
  call(MatGetLocalSize(c.mat, &size, nullptr));
  const OwnedMat other = make_mat(c.random.one_in(4) ? MATAIJ : c.type, size, size / 3, scattered(2));
  OwnedMat product;
  call(function(c.mat, other, MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
  c.results = products_of(product);
  call(MatScale(c.mat, 0.5));
  call(MatScale(other, 1.5));
  call(function(c.mat, other, MAT_REUSE_MATRIX, PETSC_DETERMINE, product.out()));
  for (const PetscScalar value : products_of(product)) c.results.push_back(value);
  for (const PetscScalar value : entries_of(product)) c.results.push_back(value);
}

void take_submatrix(Call& c) {
  PetscInt first = 0;
  PetscInt end = 0;
  call(MatGetOwnershipRange(c.mat, &first, &end));
  OwnedIS even;
  call(ISCreateStride(PETSC_COMM_WORLD, (end - first) / 2, first, 2, even.out()));
  OwnedMat part;
  call(MatCreateSubMatrix(c.mat, even, even, MAT_INITIAL_MATRIX, part.out()));
  products_of(part);
  call(MatScale(c.mat, -1));
  call(MatCreateSubMatrix(c.mat, even, even, MAT_REUSE_MATRIX, part.out()));
  c.results = products_of(part);
}

void store_and_retrieve(Call& c) {
  const OwnedMat other = c.copy();
  call(MatSetOption(other, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  call(MatScale(other, 3));
  call(MatStoreValues(other));
  call(MatZeroEntries(other));
  products_of(other);
  call(MatRetrieveValues(other));
  c.results = products_of(other);
}

void add_blocks(Call& c) {
  const PetscInt block = c.mat->rmap->bs;
  call(MatSetOption(c.mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  call(MatSetOption(c.mat, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  Random mine = c.random.for_rank();
  for (PetscInt row : c.some_rows()) {
    row /= block;
    const PetscInt column = mine.one_in(2) ? row : mine.below(c.rows() / block);
    call(MatSetValuesBlocked(c.mat, 1, &row, 1, &column, mine.values(block * block).data(), ADD_VALUES));
  }
  assemble(c.mat);
}

void write_blocks(Call& c) {
  if (world_size() > 1) return;  // Only a matrix that is exactly mpibaij gives its parts.
  PetscScalar* values = nullptr;
  call(MatSeqBAIJGetArray(c.mat, &values));
  std::for_each_n(values, c.rows(), [](PetscScalar& value) { value += 0.125; });
  call(MatSeqBAIJRestoreArray(c.mat, &values));
}

void convert_blocks(Call& c) {
  const bool is_ours = names_our_type(c.type);
  OwnedMat single;
  OwnedMat back;
  call(MatConvert(c.mat, c.random.one_in(2) && is_ours ? MATAIJCUDAMANAGED : MATAIJ, MAT_INITIAL_MATRIX, single.out()));
  c.keep(products_of(single));
  call(MatScale(single, 2));
  call(MatConvert(single, c.type, MAT_INITIAL_MATRIX, back.out()));
  c.keep(products_of(back));
}

void multiply_columns(Call& c) {
  const PetscInt columns = 1 + c.random.below(20);
  const OwnedMat x = make_dense(names_our_type(c.type) ? MATDENSECUDAMANAGED : MATDENSE, c.mat->rmap->n, columns, 1,
                                c.random.below(3));
  OwnedMat y;
  call((c.random.one_in(2) ? MatMatMult : MatTransposeMatMult)(c.mat, x, MAT_INITIAL_MATRIX, PETSC_DETERMINE, y.out()));
  c.results = columns_of(y);
}

std::vector<Step> sparse_steps_and(std::vector<Step> more) {
  more.insert(more.end(),
              {
                  {"diagonal", by_row<MatGetDiagonal>},
                  {"largest magnitudes", row_extremes<MatGetRowMaxAbs>},
                  {"norm", [](Call& c) { c.results = {some_norm(c.mat, c.random)}; }},
                  {"set diagonal",
                   [](Call& c) {
                     call(MatDiagonalSet(c.mat, c.vecs().second, c.random.one_in(2) ? ADD_VALUES : INSERT_VALUES));
                   }},
                  {"add entries", add_entries},
                  {"zero rows", zero_rows},
                  {"axpy", add_matrix},
                  {"copy", copy_matrix},
                  {"transpose", [](Call& c) { call(MatTranspose(c.mat, MAT_INPLACE_MATRIX, c.mat.out())); }},
                  {"store values", store_and_retrieve},
                  {"multiply columns", multiply_columns},
              });
  return common_steps_and(std::move(more));
}

class MatSequence : public testing::TestWithParam<unsigned> {
 protected:
  static Pattern pattern(PetscInt width) { return GetParam() % 2 == 0 ? scattered(6) : stencil(width); }
};

TEST_P(MatSequence, AgreesWithAij) {
  const PetscInt size = uneven(GetParam() % 4 == 0 ? 12 : 330);
  const std::vector<Step> steps = sparse_steps_and({{"row sums of magnitudes", by_row<MatGetRowSumAbs>},
                                                    {"row maxima", row_extremes<MatGetRowMax>},
                                                    {"row minima", row_extremes<MatGetRowMin>},
                                                    {"write array", write_array},
                                                    {"convert", convert_and_back},
                                                    {"multiply matrices", multiply_matrices},
                                                    {"submatrix", take_submatrix}});
  run_sequence(GetParam(), 70, steps, MATAIJ, MATAIJCUDAMANAGED,
               [&](const char* type) { return make_mat(type, size, size, pattern(15)); });
}

TEST_P(MatSequence, AgreesWithBaij) {
  const PetscInt block = std::array<PetscInt, 12>{3, 2, 4, 5, 1, 6, 7, 8, 9, 3, 12, 2}[GetParam() % 12];
  const PetscInt size = uneven(block > 5 ? 6 : 30);
  const std::vector<Step> steps =
      sparse_steps_and({{"add blocks", add_blocks}, {"write array", write_blocks}, {"convert", convert_blocks}});
  run_sequence(GetParam(), 40, steps, MATBAIJ, MATBAIJCUDAMANAGED,
               [&](const char* type) { return make_blocked(type, block, size, size, pattern(5)); });
}

INSTANTIATE_TEST_SUITE_P(Seeds, MatSequence, testing::Range(0U, 12U));

}  // namespace
}  // namespace conformance
