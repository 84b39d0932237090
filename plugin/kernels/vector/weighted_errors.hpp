// Bodies of Reduce kernels for the error norms of adaptive time steps.
#pragma once

#include "kernels/core/reduce.hpp"

namespace cudamanaged {

/// An entry's error is measured against three tolerances: the sum of both, the absolute one and the relative one.
struct WeightedErrors {
  static constexpr int tolerances = 3;

  std::size_t size;
  const Scalar* u;
  const Scalar* y;
  const Scalar* error;  ///< Null for y - u.
  const Scalar* absolute_by_entry;
  const Scalar* relative_by_entry;
  Real absolute;
  Real relative;
  Real ignored_below;

  /// Zero for an entry that does not count.
  CUDAMANAGED_INLINE Real tolerance(std::size_t i, int which) const {
    const Real a = magnitude(u[i]);
    const Real b = magnitude(y[i]);
    const Real fixed = absolute_by_entry ? real_part(absolute_by_entry[i]) : absolute;
    const Real scaled = (relative_by_entry ? real_part(relative_by_entry[i]) : relative) * (a < b ? b : a);
    const Real chosen = which == 0 ? fixed + scaled : which == 1 ? fixed : scaled;
    return a < ignored_below || b < ignored_below || !(chosen > 0) ? 0 : chosen;
  }
  CUDAMANAGED_INLINE Real ratio(std::size_t i, int which) const {
    const Real allowed = tolerance(i, which);
    return allowed > 0 ? magnitude(error ? error[i] : y[i] - u[i]) / allowed : 0;
  }
  std::vector<Operand> operands() const {
    return {reading(u, size), reading(y, size), reading(error, size), reading(absolute_by_entry, size),
            reading(relative_by_entry, size)};
  }
};

/// The three sums of squared ratios, then the three counts of entries. Doubles, which count exactly.
struct SumWeightedErrors : WeightedErrors, reduction::Summing<double, 8> {
  CUDAMANAGED_INLINE static int count() { return 2 * tolerances; }
  CUDAMANAGED_INLINE double term(std::size_t i, int k) const {
    if (k >= tolerances) return tolerance(i, k - tolerances) > 0 ? 1 : 0;
    const Real each = ratio(i, k);
    return each * each;
  }
};

/// The three largest ratios. As in PETSc, a NaN never wins.
struct LargestWeightedErrors : WeightedErrors, reduction::Summing<double, 4> {
  CUDAMANAGED_INLINE static int count() { return tolerances; }
  CUDAMANAGED_INLINE static double combine(double a, double b) { return a < b ? b : a; }
  CUDAMANAGED_INLINE double term(std::size_t i, int k) const { return combine(0, ratio(i, k)); }
};

}  // namespace cudamanaged
