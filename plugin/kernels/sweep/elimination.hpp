// LU factors without pivoting, kept in the pattern of one matrix: L below the diagonal with ones implied, then U.
#pragma once

#include "kernels/core/step.hpp"
#include "kernels/sweep/triangle.hpp"
#include "kernels/sweep/turns.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {

struct LuArrays {
  SquareRows pattern;
  Scalar* values;

  std::vector<Operand> operands(bool written) const {
    return joined(pattern.operands(), {{values, pattern.entries * sizeof(Scalar), written}});
  }
};

/// Puts a matrix in the factors' places.
struct LoadEntries {
  std::size_t size;
  EntryValues from;
  Scalar* to;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const { return from[static_cast<std::int32_t>(i)]; }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar value) const { to[i] = value; }
  std::vector<Operand> operands() const { return joined(from.operands(size), {writing(to, size)}); }
};

struct ShiftPivots : NoLoad {
  std::size_t size;
  LuArrays lu;
  Real shift;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const { lu.values[lu.pattern.diagonal[row]] += shift; }
  std::vector<Operand> operands() const { return lu.operands(true); }
};

/// A pivot no larger than `tolerance` gets `shift` added. A negative tolerance leaves all alone.
struct PivotBoost {
  Real tolerance = -1;
  Real shift = 0;

  CUDAMANAGED_INLINE Scalar operator()(Scalar pivot) const {
    return magnitude(pivot) <= tolerance ? pivot + shift : pivot;
  }
};

/// Factors in place, and drops what falls outside the pattern.
struct Eliminate {
  LuArrays lu;
  PivotBoost boost;
  const std::int32_t* by_level;
  EliminationProgress progress;

  std::vector<Operand> operands() const {
    return joined(joined(lu.operands(true), progress.operands(lu.pattern.rows)), {reading(by_level, lu.pattern.rows)});
  }
};

void eliminate_serial(const LuArrays& lu, const PivotBoost& boost);
inline void run_serial(const Eliminate& kernel) { eliminate_serial(kernel.lu, kernel.boost); }
int run_on_gpu(const Eliminate& kernel, const Gpu& gpu);

/// Counts the pivots that are no larger than the tolerance, times the size of some of their row's other entries.
struct SmallPivots : reduction::Summing<Real, 1> {
  enum class Against { one, upper_entries, all_entries };

  std::size_t size;
  LuArrays lu;
  Real tolerance;
  Against against;
  bool must_be_positive;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const {
    const std::int32_t diagonal = lu.pattern.diagonal[row];
    Real scale = against == Against::one ? 1 : 0;
    const std::int32_t begin = against == Against::all_entries ? lu.pattern.row_start[row] : diagonal;
    for (std::int32_t k = begin; against != Against::one && k < lu.pattern.row_start[row + 1]; ++k) {
      if (k != diagonal) scale += magnitude(lu.values[k]);
    }
    const Scalar pivot = lu.values[diagonal];
    return (must_be_positive ? real_part(pivot) : magnitude(pivot)) <= tolerance * scale ? 1 : 0;
  }
  std::vector<Operand> operands() const { return lu.operands(false); }
};

/// The least shift, if any, that makes every row's diagonal entry as large as its others together.
struct DominantShift : reduction::Largest {
  std::size_t size;
  DeviceRows pattern;
  const Scalar* values;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const {
    Real sum = 0;
    for (std::int32_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k)
      sum += static_cast<std::size_t>(pattern.column[k]) == row ? -real_part(values[k]) : magnitude(values[k]);
    return sum;
  }
  std::vector<Operand> operands() const { return joined(pattern.operands(), {reading(values, pattern.entries)}); }
};

}  // namespace cudamanaged
