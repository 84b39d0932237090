#pragma once

#include <cstdint>

#include "kernels/core/scalar.hpp"

namespace cudamanaged {

/// One thread that works alone.
struct Alone {
  static constexpr int member = 0;
  static constexpr int members = 1;
  CUDAMANAGED_INLINE static void meet() {}
};

/// A difference that is within rounding counts as zero, so that a singular matrix shows at any scale.
CUDAMANAGED_INLINE Scalar difference_or_zero(Scalar a, Scalar b) {
  constexpr Real noise = sizeof(Real) == sizeof(double) ? 0x1p-49 : 0x1p-20;
  return magnitude(a - b) < noise * magnitude(a) ? Scalar(0) : a - b;
}

/// Inverts a small square matrix in place, by Gauss-Jordan elimination with pivoting. It may be stored by rows or by
/// columns. All the team's members call this, and all return false if the matrix is singular.
template <class Team>
CUDAMANAGED_INLINE bool invert(const Team& team, Scalar* a, std::int64_t n, std::int32_t* pivots) {
  for (std::int64_t k = 0; k < n; ++k) {
    std::int64_t best = k;
    for (std::int64_t i = k + 1; i < n; ++i) best = magnitude(a[k * n + i]) > magnitude(a[k * n + best]) ? i : best;
    const Scalar pivot = a[k * n + best];
    if (is_zero(pivot)) return false;
    team.meet();
    if (team.member == 0) pivots[k] = static_cast<std::int32_t>(best);
    const Scalar reciprocal = Scalar(1) / pivot;
    for (std::int64_t j = team.member; j < n; j += team.members) {
      const Scalar scaled = j == k ? reciprocal : a[j * n + best] * reciprocal;
      a[j * n + best] = a[j * n + k];
      a[j * n + k] = scaled;
    }
    team.meet();
    for (std::int64_t i = team.member; i < n; i += team.members) {
      if (i == k) continue;
      const Scalar multiplier = a[k * n + i];
      a[k * n + i] = 0;
      for (std::int64_t j = 0; j < n; ++j) a[j * n + i] = difference_or_zero(a[j * n + i], multiplier * a[j * n + k]);
    }
    team.meet();
  }
  for (std::int64_t i = team.member; i < n; i += team.members) {
    for (std::int64_t k = n - 1; k >= 0; --k) {
      const Scalar moved = a[k * n + i];
      a[k * n + i] = a[pivots[k] * n + i];
      a[pivots[k] * n + i] = moved;
    }
  }
  team.meet();
  return true;
}

}  // namespace cudamanaged
