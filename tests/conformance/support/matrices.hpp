#pragma once

#include "conformance/support/support.hpp"

namespace conformance {

/// Appends the global columns of a row, given the number of columns. Those out of range are dropped.
using Pattern = std::function<void(PetscInt row, PetscInt columns, Indices& into)>;

/// Five points on a grid that is `width` wide.
Pattern stencil(PetscInt width);
/// Seven points on a grid whose planes are `width` by `width`.
Pattern cube(PetscInt width);
/// Runs of rows with the same columns, of every length from 1 to 5 in turn, which `aij` makes inodes of.
Pattern inodes(const Pattern& of_runs);
/// The diagonal, and up to `most` seeded columns from anywhere.
Pattern scattered(PetscInt most);

enum class Symmetry { none, symmetric };

/// With this rank's share of rows and columns. Diagonally dominant, and the same for every type.
OwnedMat make_mat(const char* type, PetscInt rows, PetscInt columns, const Pattern& pattern,
                  Symmetry symmetry = Symmetry::none);
/// The same with a square block for each entry of the pattern. The sizes are in blocks.
OwnedMat make_blocked(const char* type, PetscInt block, PetscInt rows, PetscInt columns, const Pattern& pattern);
/// With seeded values, this rank's share of the rows, and `gap` entries between columns.
OwnedMat make_dense(const char* type, PetscInt rows, PetscInt all_columns, unsigned seed = 1, PetscInt gap = 0);
/// This rank's rows, column after column.
Values columns_of(Mat dense);
void assemble(Mat mat);
/// Vecs of the matrix's type with seeded values: one that it can multiply, and one for the result.
std::pair<OwnedVec, OwnedVec> vecs_for(Mat mat, unsigned seed = 1);

/// This rank's rows as the host sees them: each column index modulo 64, then its value.
Values entries_of(Mat mat);
/// The results of all five products, one after another.
Values products_of(Mat mat);
/// Both of the above.
testing::AssertionResult agree(Mat actual, Mat expected, double slack = 1);

}  // namespace conformance
