// What a direct solve is checked with (Arioli, Demmel and Duff, SIAM J. Matrix Anal. Appl. 10, 1989).
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/sweep/triangle.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {

/// Puts a matrix's values in the order of a pattern. With `conjugates`, those below the diagonal are conjugated.
struct LoadMirrored : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  EntryValues from;
  bool conjugates;
  Scalar* to;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto entry = static_cast<std::int32_t>(i);
    const bool is_below =
        conjugates && pattern.column[entry] < DeviceRows::find(pattern.row_start, 0, pattern.rows, entry);
    to[i] = is_below ? conjugate(from[entry]) : from[entry];
  }
  std::vector<Operand> operands() const {
    return joined(joined(pattern.operands(), from.operands(size)), {writing(to, size)});
  }
};

/// Sets r = b - A x, and finds the largest |r| / (|A| |x| + |b|) of any row.
///
/// No method gets the entries of x that are next to zero right to their own last digits, so each counts as at least
/// `least_entry`.
struct BackwardError : reduction::Largest {
  std::size_t size;
  DeviceRows pattern;
  EntryValues values;
  const Scalar *b, *x;
  Real least_entry;
  Scalar* r;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const {
    Scalar residual = b[row];
    Real scale = magnitude(residual);
    for (std::int32_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k) {
      const Scalar value = values[k];
      const Scalar entry = x[pattern.column[k]];
      residual -= value * entry;
      scale += magnitude(value) * (magnitude(entry) + least_entry);
    }
    r[row] = residual;
    return scale == 0 ? 0 : magnitude(residual) / scale;
  }
  std::vector<Operand> operands() const {
    return joined(joined(pattern.operands(), values.operands(pattern.entries)),
                  {reading(b, size), reading(x, size), writing(r, size)});
  }
};

/// Counts the rows whose diagonal entry is far below their largest.
struct WeakDiagonals : reduction::Summing<Real, 1> {
  std::size_t size;
  DeviceRows pattern;
  const Scalar* values;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const {
    Real diagonal = 0;
    Real largest = 0;
    for (std::int32_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k) {
      Real& kept = static_cast<std::size_t>(pattern.column[k]) == row ? diagonal : largest;
      kept = reduction::Largest::combine(kept, magnitude(values[k]));
    }
    return 10 * diagonal > largest ? 0 : 1;
  }
  std::vector<Operand> operands() const { return joined(pattern.operands(), {reading(values, pattern.entries)}); }
};

/// A right-hand side of each row's own size, which is not in the range of a singular matrix.
struct ProbingRightSide : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  const Scalar* values;
  Scalar* b;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    Real sum = 0;
    for (std::int32_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k) sum += magnitude(values[k]);
    std::uint32_t bits = (static_cast<std::uint32_t>(row) + 1) * 2654435761U;
    bits = (bits ^ bits >> 15U) * 2246822519U;
    b[row] = sum * (static_cast<Real>(bits >> 16U) / 32768 - Real(0.5));
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {reading(values, pattern.entries), writing(b, size)});
  }
};

/// Counts the entries that are no larger than a bound, or are not numbers.
struct SmallEntries : reduction::OneInput, reduction::Summing<Real, 1> {
  Real bound;

  CUDAMANAGED_INLINE Real term(std::size_t i, int) const { return magnitude(x[i]) > bound ? 0 : 1; }
};

}  // namespace cudamanaged
