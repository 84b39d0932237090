// Seeded sequences of Mat calls, each made on `aij` and on our type.
#include "conformance/support/matrices.hpp"

namespace conformance {
namespace {

struct Call {
  OwnedMat& mat;
  const char* type;
  Random random;
  Values results = {};

  PetscInt rows() const {
    PetscInt size = 0;
    call(MatGetSize(mat, &size, nullptr));
    return size;
  }
  std::pair<OwnedVec, OwnedVec> vecs() { return vecs_for(mat, static_cast<unsigned>(random.below(1000))); }
  OwnedMat copy(MatDuplicateOption option = MAT_COPY_VALUES) const {
    OwnedMat made;
    call(MatDuplicate(mat, option, made.out()));
    return made;
  }
  /// A matrix whose pattern is part of this one's.
  OwnedMat diagonal() const {
    PetscInt size = 0;
    call(MatGetLocalSize(mat, &size, nullptr));
    return make_mat(type, size, size, scattered(0));
  }
  Indices some_rows() {
    Random mine = random.for_rank();
    Indices chosen(mine.below(4));
    for (PetscInt& row : chosen) row = mine.below(rows());
    return chosen;
  }
};

struct Step {
  const char* name;
  void (*run)(Call&);
};

template <PetscErrorCode (*Function)(Mat, Vec)>
void by_row(Call& c) {
  const auto [right, left] = c.vecs();
  call(Function(c.mat, left));
  c.results = values_of(left);
}

template <PetscErrorCode (*Function)(Mat, Vec, PetscInt*)>
void row_extremes(Call& c) {
  const auto [right, left] = c.vecs();
  call(Function(c.mat, left, nullptr));
  c.results = values_of(left);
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

void scale_diagonally(Call& c) {
  const auto [right, left] = c.vecs();
  const PetscInt sides = c.random.below(3);
  call(MatDiagonalScale(c.mat, sides == 0 ? nullptr : left.get(), sides == 1 ? nullptr : right.get()));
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
    case 1: return call(MatAXPY(c.mat, 0.5, c.diagonal(), SUBSET_NONZERO_PATTERN));
    default: return call(MatAXPY(c.mat, 0.5, c.diagonal(), DIFFERENT_NONZERO_PATTERN));
  }
}

void copy_matrix(Call& c) {
  OwnedMat other = c.copy(c.random.one_in(2) ? MAT_DO_NOT_COPY_VALUES : MAT_SHARE_NONZERO_PATTERN);
  c.results = products_of(other);
  if (c.random.one_in(2)) {
    call(MatCopy(c.diagonal(), other, SUBSET_NONZERO_PATTERN));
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

const Step steps[] = {
    {"products", [](Call& c) { c.results = products_of(c.mat); }},
    {"rows", [](Call& c) { c.results = entries_of(c.mat); }},
    {"diagonal", by_row<MatGetDiagonal>},
    {"row sums", by_row<MatGetRowSum>},
    {"row sums of magnitudes", by_row<MatGetRowSumAbs>},
    {"row maxima", row_extremes<MatGetRowMax>},
    {"row minima", row_extremes<MatGetRowMin>},
    {"largest magnitudes", row_extremes<MatGetRowMaxAbs>},
    {"norm",
     [](Call& c) {
       PetscReal norm = 0;
       call(MatNorm(c.mat, std::array{NORM_1, NORM_FROBENIUS, NORM_INFINITY}[c.random.below(3)], &norm));
       c.results = {norm};
     }},
    {"scale", [](Call& c) { call(MatScale(c.mat, c.random.scalar() / PetscScalar(2))); }},
    {"shift", [](Call& c) { call(MatShift(c.mat, c.random.scalar())); }},
    {"set diagonal",
     [](Call& c) { call(MatDiagonalSet(c.mat, c.vecs().second, c.random.one_in(2) ? ADD_VALUES : INSERT_VALUES)); }},
    {"zero",
     [](Call& c) {
       const OwnedMat before = c.copy();
       call(MatZeroEntries(c.mat));
       c.results = products_of(c.mat);
       call(MatAXPY(c.mat, 1, before, SAME_NONZERO_PATTERN));
     }},
    {"diagonal scale", scale_diagonally},
    {"add entries", add_entries},
    {"write array", write_array},
    {"zero rows", zero_rows},
    {"axpy", add_matrix},
    {"copy", copy_matrix},
    {"duplicate", [](Call& c) { c.mat = c.copy(); }},
    {"transpose", [](Call& c) { call(MatTranspose(c.mat, MAT_INPLACE_MATRIX, c.mat.out())); }},
    {"convert", convert_and_back},
    {"multiply matrices", multiply_matrices},
    {"submatrix", take_submatrix},
    {"store values", store_and_retrieve},
    {"bind", [](Call& c) { call(MatBindToCPU(c.mat, c.random.one_in(4) ? PETSC_TRUE : PETSC_FALSE)); }},
};

class MatSequence : public testing::TestWithParam<unsigned> {};

TEST_P(MatSequence, AgreesWithAij) {
  Random random(GetParam());
  const PetscInt size = uneven(GetParam() % 4 == 0 ? 12 : 330);
  const Pattern pattern = GetParam() % 2 == 0 ? scattered(6) : stencil(15);
  OwnedMat reference = make_mat(MATAIJ, size, size, pattern);
  OwnedMat subject = make_mat(MATAIJCUDAMANAGED, size, size, pattern);

  for (int round = 0; round < 70 && on_all_ranks(PETSC_COMM_WORLD, !HasFailure()); ++round) {
    const Step& step = steps[random.one_in(5) ? 0 : random.below(std::size(steps))];
    SCOPED_TRACE(concat("round ", round, ": ", step.name));
    const Random arguments(static_cast<unsigned>(random.below(1 << 30)));
    Call expected{reference, MATAIJ, arguments};
    Call actual{subject, MATAIJCUDAMANAGED, arguments};
    step.run(expected);
    step.run(actual);
    EXPECT_TRUE(agree(actual.results, expected.results, 10));
  }
  EXPECT_TRUE(agree(subject, reference, 10));
}

INSTANTIATE_TEST_SUITE_P(Seeds, MatSequence, testing::Range(0U, 12U));

}  // namespace
}  // namespace conformance
