// Successive over-relaxation (Saad, Iterative Methods for Sparse Linear Systems, 2nd ed., section 4.1). A sweep from a
// guess is a residual, and then a sweep from zero that is added to the guess:
//
//   x += (D / omega + L)^-1 (b - A x)
#pragma once

#include "kernels/sweep/scaled_sweeps.hpp"
#include "solver/operator.hpp"
#include "solver/settings.hpp"

namespace cudamanaged {

/// y = M x, or y += M x, where M is one sweep from zero.
void sweep_once(const ScaledSweeps& sweeps, const Relaxing& relaxing, const Columns& columns, bool adds);

/// The matrix and the room for a residual may be null if there is one sweep, and never a guess. The sweeps must outlive
/// the result.
OperatorPtr relaxation_by(const Engine& engine, const ScaledSweeps& sweeps, const Relaxing& relaxing,
                          OperatorPtr matrix, Scalar* residual);

}  // namespace cudamanaged
