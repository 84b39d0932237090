// PCJacobiGetDiagonal() makes a copy. Applying the preconditioner to a Vec that only looks at its operands shows the
// original, which is always up to date.
#pragma once

#include <petscpc.h>

namespace cudamanaged {

/// The Vec that the preconditioner multiplies by. `in` and `out` are two Vecs that it could be applied to, and neither
/// is changed.
Vec inverse_diagonal_of(PC jacobi, Vec in, Vec out);

}  // namespace cudamanaged
