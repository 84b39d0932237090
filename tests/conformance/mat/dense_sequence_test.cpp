// Seeded sequences of Mat calls, on `dense` and on our type for it.
#include "conformance/mat/sequence.hpp"

namespace conformance {
namespace {

PetscInt columns(const Call& c) { return c.mat->cmap->N; }

/// Often of the plain type, which ours must work with.
OwnedMat other(Call& c, PetscInt rows, PetscInt all_columns) {
  const char* const type = c.random.one_in(4) ? MATDENSE : c.type;
  return make_dense(type, rows, all_columns, static_cast<unsigned>(c.random.below(99)),
                    world_size() == 1 ? c.random.below(3) : 0);
}

void set_entries(Call& c) {
  const InsertMode mode = c.random.one_in(2) ? ADD_VALUES : INSERT_VALUES;
  const PetscInt column = c.random.below(columns(c));
  for (const PetscInt row : c.some_rows()) call(MatSetValue(c.mat, row, column, 0.25, mode));
  assemble(c.mat);
}

void write_array(Call& c) {
  const bool by_column = c.random.one_in(2);
  PetscScalar* array = nullptr;
  call(by_column ? MatDenseGetColumn(c.mat, columns(c) - 1, &array) : MatDenseGetArray(c.mat, &array));
  std::for_each_n(array, c.mat->rmap->n, [](PetscScalar& value) { value += 0.125; });
  call((by_column ? MatDenseRestoreColumn : MatDenseRestoreArray)(c.mat, &array));
}

void use_columns(Call& c) {
  const PetscInt from = c.random.below(columns(c));
  const PetscInt to = c.random.below(columns(c));
  const OwnedVec kept = c.vecs().second;
  Vec column = nullptr;
  call(MatDenseGetColumnVecRead(c.mat, from, &column));
  call(VecAXPY(kept, 0.5, column));
  c.results = {norm_of(column)};
  call(MatDenseRestoreColumnVecRead(c.mat, from, &column));
  const bool overwrites = c.random.one_in(2);
  call((overwrites ? MatDenseGetColumnVecWrite : MatDenseGetColumnVec)(c.mat, to, &column));
  call(overwrites ? VecCopy(kept, column) : VecAXPBY(column, 0.25, 0.5, kept));
  call((overwrites ? MatDenseRestoreColumnVecWrite : MatDenseRestoreColumnVec)(c.mat, to, &column));
  call(MatGetColumnVector(c.mat, kept, to));
  c.keep(values_of(kept));
}

void use_submatrix(Call& c) {
  const PetscInt first_row = c.random.below(c.rows());
  const PetscInt first_column = c.random.below(columns(c));
  Mat part = nullptr;
  call(MatDenseGetSubMatrix(c.mat, first_row, first_row + 1 + c.random.below(c.rows() - first_row), first_column,
                            PETSC_DECIDE, &part));
  call(c.random.one_in(3) ? MatZeroEntries(part) : MatScale(part, -0.5));
  c.results = columns_of(part);
  call(MatDenseRestoreSubMatrix(c.mat, &part));
}

void place_array(Call& c) {
  PetscInt stride = 0;
  call(MatDenseGetLDA(c.mat, &stride));
  Values array = c.random.for_rank().values(stride * columns(c));
  call(MatDensePlaceArray(c.mat, array.data()));
  call(MatScale(c.mat, 2));
  c.results = products_of(c.mat);
  c.keep(columns_of(c.mat));
  call(MatDenseResetArray(c.mat));
}

void multiply_matrices(Call& c) {
  const PetscInt kind = c.random.below(world_size() == 1 ? 3 : 2);
  const PetscInt width = 1 + c.random.below(5);
  const auto function = std::array{MatMatMult, MatTransposeMatMult, MatMatTransposeMult}[kind];
  const OwnedMat b =
      kind == 2 ? other(c, width, columns(c)) : other(c, (kind == 0 ? c.mat->cmap : c.mat->rmap)->n, width);
  OwnedMat product;
  call(function(c.mat, b, MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
  c.results = columns_of(product);
  call(MatScale(b, 1.5));
  call(function(c.mat, b, MAT_REUSE_MATRIX, PETSC_DETERMINE, product.out()));
  c.keep(columns_of(product));
}

void multiply_by_sparse(Call& c) {
  const char* const type = c.random.one_in(2) && names_our_type(c.type) ? MATAIJCUDAMANAGED : MATAIJ;
  const bool is_on_left = c.random.one_in(2);
  const PetscInt size = (is_on_left ? c.mat->rmap : c.mat->cmap)->n;
  const OwnedMat sparse = make_mat(type, size, size, scattered(3));
  OwnedMat product;
  call(MatMatMult(is_on_left ? sparse : c.mat, is_on_left ? c.mat : sparse, MAT_INITIAL_MATRIX, PETSC_DETERMINE,
                  product.out()));
  c.results = columns_of(product);
}

void project_sparse(Call& c) {
  const PetscInt size = c.mat->rmap->n;
  const OwnedMat sparse = make_mat(names_our_type(c.type) ? MATAIJCUDAMANAGED : MATAIJ, size, size, scattered(3));
  OwnedMat product;
  call(MatPtAP(sparse, c.mat, MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
  c.results = columns_of(product);
}

void copy_both_ways(Call& c) {
  const OwnedMat target = other(c, c.mat->rmap->n, columns(c));
  call(MatAXPY(c.mat, 0.5, target, SAME_NONZERO_PATTERN));
  call(MatCopy(c.mat, target, SAME_NONZERO_PATTERN));
  call(MatScale(target, 0.5));
  call(MatCopy(target, c.mat, SAME_NONZERO_PATTERN));
}

void convert_and_back(Call& c) {
  if (c.random.one_in(2)) {
    call(MatSetType(c.mat, MATDENSE));
    call(MatScale(c.mat, 0.5));
    return call(MatConvert(c.mat, c.type, MAT_INPLACE_MATRIX, c.mat.out()));
  }
  OwnedMat sparse;
  OwnedMat back;
  call(MatConvert(c.mat, MATAIJ, MAT_INITIAL_MATRIX, sparse.out()));
  call(MatConvert(sparse, c.type, MAT_INITIAL_MATRIX, back.out()));
  c.results = columns_of(back);
}

/// PETSc's parallel versions of these take no account of the leading dimension.
void summarise(Call& c) {
  const OwnedMat packed = c.copy();
  std::vector<PetscReal> norms(columns(c));
  call(MatGetColumnNorms(packed, std::array{NORM_1, NORM_2, NORM_INFINITY}[c.random.below(3)], norms.data()));
  c.results.assign(norms.begin(), norms.end());
  c.results.push_back(some_norm(world_size() == 1 ? c.mat : packed, c.random));
  if (world_size() > 1) return;
  const OwnedVec diagonal = c.vecs().second;
  call(VecZeroEntries(diagonal));
  call(MatGetDiagonal(c.mat, diagonal));
  c.keep(values_of(diagonal));
}

void transpose(Call& c) {
  OwnedMat flipped;
  call(MatTranspose(c.mat, MAT_INITIAL_MATRIX, flipped.out()));
  c.results = products_of(flipped);
  call(MatTranspose(flipped, MAT_INPLACE_MATRIX, flipped.out()));
  c.keep(products_of(flipped));
}

class DenseSequence : public testing::TestWithParam<unsigned> {};

TEST_P(DenseSequence, AgreesWithDense) {
  const std::vector<Step> steps = common_steps_and({{"set entries", set_entries},
                                                    {"write array", write_array},
                                                    {"columns", use_columns},
                                                    {"submatrix", use_submatrix},
                                                    {"place array", place_array},
                                                    {"multiply matrices", multiply_matrices},
                                                    {"multiply by sparse", multiply_by_sparse},
                                                    {"project", project_sparse},
                                                    {"copy", copy_both_ways},
                                                    {"convert", convert_and_back},
                                                    {"summaries", summarise},
                                                    {"transpose", transpose}});
  run_sequence(GetParam(), 60, steps, MATDENSE, MATDENSECUDAMANAGED, [&](const char* type) {
    return make_dense(type, uneven(GetParam() % 4 == 0 ? 3 : 70), 1 + static_cast<PetscInt>(GetParam()) * 3, 1,
                      GetParam() % 2 == 0 || world_size() > 1 ? 0 : 5);
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, DenseSequence, testing::Range(0U, 6U));

}  // namespace

}  // namespace conformance
