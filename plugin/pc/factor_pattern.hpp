// A factorisation's settings, from PETSc's terms into those of the layer `solver`.
#pragma once

#include "mat/storage/seq_matrix.hpp"
#include "solver/factors.hpp"

namespace cudamanaged {

FactorKind kind_of(MatFactorType type);
Pivoting pivoting_of(const MatFactorInfo& info);

/// MatReorderForNonzeroDiagonal() changes the indices of an ordering that still says that it is the identity. `aij`
/// then believes that in some steps, and only its own code gives its result.
bool is_false_identity(IS order);
bool says_identity(IS order);

/// FactorPattern::of(), and nothing for a false identity. Null index sets mean the natural order.
std::optional<FactorPattern> factor_pattern_of(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                               PetscInt levels);

}  // namespace cudamanaged
