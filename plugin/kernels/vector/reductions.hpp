// Bodies of Reduce kernels on vectors.
#pragma once

#include "kernels/core/reduce.hpp"

namespace cudamanaged::reduction {

/// The largest of some magnitudes, or NaN if there is one.
struct Largest : Summing<Real, 1> {
  CUDAMANAGED_INLINE static Real combine(Real a, Real b) { return a > b || a != a ? a : b; }
};

struct OneInput {
  std::size_t size;
  const Scalar* x;
  std::vector<Operand> operands() const { return {reading(x, size)}; }
};

struct TwoInputs {
  std::size_t size;
  const Scalar* x;
  const Scalar* y;
  std::vector<Operand> operands() const { return {reading(x, size), reading(y, size)}; }
};

struct Sum : OneInput, Summing<Scalar, 1> {
  CUDAMANAGED_INLINE Scalar term(std::size_t i, int) const { return x[i]; }
};

struct SumOfSquares : OneInput, Summing<Real, 1> {
  CUDAMANAGED_INLINE Real term(std::size_t i, int) const { return magnitude_squared(x[i]); }
};

/// The sum of magnitudes, then the sum of squares.
struct BothNorms : OneInput, Summing<Real, 2> {
  CUDAMANAGED_INLINE Real term(std::size_t i, int k) const {
    return k == 0 ? magnitude(x[i]) : magnitude_squared(x[i]);
  }
};

/// Positive if an entry is zero.
struct Zeros : OneInput, Summing<Real, 1> {
  CUDAMANAGED_INLINE Real term(std::size_t i, int) const { return is_zero(x[i]) ? 1 : 0; }
};

struct MaxNorm : OneInput, Largest {
  CUDAMANAGED_INLINE Real term(std::size_t i, int) const { return magnitude(x[i]); }
};

struct MaxRatio : TwoInputs, Largest {
  CUDAMANAGED_INLINE Real term(std::size_t i, int) const { return magnitude(is_zero(y[i]) ? x[i] : x[i] / y[i]); }
};

/// y^H x, then y^H y.
struct DotAndNorm : TwoInputs, Summing<Scalar, 2> {
  CUDAMANAGED_INLINE Scalar term(std::size_t i, int k) const { return (k == 0 ? x[i] : y[i]) * conjugate(y[i]); }
};

/// The products of x with up to Width vectors, reading x once.
template <int Width>
struct Dots : Summing<Scalar, Width> {
  std::size_t size;
  const Scalar* x;
  Tuple<const Scalar*, Width> y;
  int vectors;
  bool conjugated;

  CUDAMANAGED_INLINE int count() const { return Width == 1 ? 1 : vectors; }
  CUDAMANAGED_INLINE Scalar term(std::size_t i, int k) const {
    return x[i] * (conjugated ? conjugate(y.at[k][i]) : y.at[k][i]);
  }
  std::vector<Operand> operands() const {
    std::vector<Operand> all{reading(x, size)};
    for (int k = 0; k < vectors; ++k) all.push_back(reading(y.at[k], size));
    return all;
  }
};

/// The first of the largest values. As in PETSc's scan, a NaN wins in first place.
struct FirstLargest {
  struct Value {
    double value;        ///< Not Real, which could leave padding.
    std::int64_t index;  ///< Negative for no candidate.
  };
  static constexpr int width = 1;

  CUDAMANAGED_INLINE static int count() { return 1; }
  CUDAMANAGED_INLINE static Value identity() { return {0, -1}; }
  CUDAMANAGED_INLINE static Value combine(Value a, Value b) {
    if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
    const bool b_is_better = a.index < b.index ? b.value > a.value : !(a.value > b.value);
    return b_is_better ? b : a;
  }
};

/// The largest real part, or minus the smallest. A NaN counts only in first place.
template <bool largest>
struct Extreme : OneInput, FirstLargest {
  CUDAMANAGED_INLINE Value term(std::size_t i, int) const {
    const Real value = largest ? real_part(x[i]) : -real_part(x[i]);
    return {value, value != value && i > 0 ? -1 : static_cast<std::int64_t>(i)};
  }
};

}  // namespace cudamanaged::reduction
