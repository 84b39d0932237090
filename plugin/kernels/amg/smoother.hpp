// Multigrid's smoother is a Chebyshev polynomial in the scaled matrix, whose eigenvalues are at most 2.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/core/scalar.hpp"

namespace cudamanaged {

/// The largest eigenvalue is estimated by some steps of the power method, on the scaled matrix less this shift.
struct PowerMethod {
  static constexpr int steps = 8;
  static constexpr Real shift = 0.6;

  /// From the lengths of the last two vectors. The method falls a little short.
  static Real estimate(Real before, Real after) {
    return before > 0 ? std::clamp<Real>(1.07 * (after / before + shift), 1, 2) : 2;
  }
};

/// The polynomial as a product of steps x += weight (b - A x). Returns the weight of one of them.
inline Real smoothing_weight(Real largest_eigenvalue, int step, int degree) {
  constexpr Real share = 0.18;  // Of the spectrum, which is left to the coarser levels.
  // The polynomial stays within 1 up to the sum of the two ends. So a low estimate cannot make a cycle indefinite.
  const Real high = std::max<Real>(largest_eigenvalue, 2 / (1 + share));
  const Real low = share * high;
  return 2 / (high + low + (high - low) * std::cos(std::acos(Real(-1)) * (2 * step + 1) / (2 * degree)));
}

}  // namespace cudamanaged
