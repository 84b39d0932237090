// Seeded sequences of Mat calls, each made on one of PETSc's types and on ours.
#pragma once

#include <petsc/private/matimpl.h>

#include "conformance/support/matrices.hpp"

namespace conformance {

/// One call of a sequence, on one of the two matrices.
struct Call {
  OwnedMat& mat;
  const char* type;
  Random random;
  Values results = {};

  PetscInt rows() const { return mat->rmap->N; }
  std::pair<OwnedVec, OwnedVec> vecs() { return vecs_for(mat, static_cast<unsigned>(random.below(1000))); }
  OwnedMat copy(MatDuplicateOption option = MAT_COPY_VALUES) const {
    OwnedMat made;
    call(MatDuplicate(mat, option, made.out()));
    return made;
  }
  Indices some_rows() {
    Random mine = random.for_rank();
    Indices chosen(mine.below(4));
    for (PetscInt& row : chosen) row = mine.below(rows());
    return chosen;
  }
  void keep(const Values& more) { results.insert(results.end(), more.begin(), more.end()); }
};

struct Step {
  const char* name;
  void (*run)(Call&);
};

/// The first step is taken more often than the others. `make` is given each type.
inline void run_sequence(unsigned seed, int rounds, const std::vector<Step>& steps, const char* reference_type,
                         const char* type, const std::function<OwnedMat(const char*)>& make) {
  Random random(seed);
  OwnedMat reference = make(reference_type);
  OwnedMat subject = make(type);
  for (int round = 0; round < rounds && on_all_ranks(PETSC_COMM_WORLD, !testing::Test::HasFailure()); ++round) {
    const Step& step = steps[random.one_in(5) ? 0 : random.below(static_cast<PetscInt>(steps.size()))];
    SCOPED_TRACE(concat("round ", round, ": ", step.name));
    const Random arguments(static_cast<unsigned>(random.below(1 << 30)));
    Call expected{reference, reference_type, arguments};
    Call actual{subject, type, arguments};
    step.run(expected);
    step.run(actual);
    EXPECT_TRUE(agree(actual.results, expected.results, 10));
  }
  EXPECT_TRUE(agree(subject, reference, 10));
}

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

inline void scale_diagonally(Call& c) {
  const auto [right, left] = c.vecs();
  const PetscInt sides = c.random.below(3);
  call(MatDiagonalScale(c.mat, sides == 0 ? nullptr : left.get(), sides == 1 ? nullptr : right.get()));
}

/// What every type can do, and then `more`.
inline std::vector<Step> common_steps_and(std::vector<Step> more) {
  more.insert(more.begin(),
              {
                  {"products", [](Call& c) { c.results = products_of(c.mat); }},
                  {"rows", [](Call& c) { c.results = entries_of(c.mat); }},
                  {"row sums", by_row<MatGetRowSum>},
                  {"scale", [](Call& c) { call(MatScale(c.mat, c.random.scalar() / PetscScalar(2))); }},
                  {"shift", [](Call& c) { call(MatShift(c.mat, c.random.scalar())); }},
                  {"zero",
                   [](Call& c) {
                     const OwnedMat before = c.copy();
                     call(MatZeroEntries(c.mat));
                     c.results = products_of(c.mat);
                     call(MatAXPY(c.mat, 1, before, SAME_NONZERO_PATTERN));
                   }},
                  {"diagonal scale", scale_diagonally},
                  {"duplicate", [](Call& c) { c.mat = c.copy(); }},
                  {"bind", [](Call& c) { call(MatBindToCPU(c.mat, c.random.one_in(4) ? PETSC_TRUE : PETSC_FALSE)); }},
              });
  return more;
}

inline PetscReal some_norm(Mat mat, Random& random) {
  PetscReal norm = 0;
  call(MatNorm(mat, std::array{NORM_1, NORM_FROBENIUS, NORM_INFINITY}[random.below(3)], &norm));
  return norm;
}

}  // namespace conformance
