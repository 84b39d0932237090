// A preconditioner orders a matrix before it factors. That takes seconds, and cuDSS has no use for the result.
#pragma once

#include "petsc/handles.hpp"

namespace cudamanaged {

/// Stands in for MatGetOrdering(), and gives the natural order with a note of what was asked for.
void put_off_ordering(Mat mat, MatOrderingType type, IS* rows, IS* columns);
/// Stands in for MatReorderForNonzeroDiagonal().
void reorder_for_diagonal(Mat mat, PetscReal tolerance, IS rows, IS columns);
/// The orderings that these stand for, which may be themselves.
std::pair<IS, IS> due_orderings(Mat mat, IS rows, IS columns);

}  // namespace cudamanaged
