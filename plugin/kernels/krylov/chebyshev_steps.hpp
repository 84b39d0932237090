#pragma once

#include "kernels/krylov/krylov.hpp"

namespace cudamanaged::chebyshev {

/// out = weight diagonal b: the first step from a guess of zero. Moves 3 words a row.
struct Begin : StepOf<Stateless, 0> {
  using Loaded = Scalar;

  std::size_t size;
  Scalar* out;
  const Scalar *b, *diagonal;
  Real weight;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const { return load_or(diagonal, i, 1) * b[i]; }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const {
    out[i] = weight * value;
  }
  std::vector<Operand> operands() const { return {writing(out, size), reading(b, size), reading(diagonal, size)}; }
};

/// out = (1 - omega) older + omega x + weight diagonal (b - A x), where a null `older` is zero and may be `out`.
/// Moves the matrix and 5 words a row.
struct Smooth : StepOf<Stateless, 0> {
  using Loaded = Tuple<Scalar, 2>;

  std::size_t size;
  Scalar* y;  ///< Holds A x only if that is a kernel of its own.
  Scalar* out;
  const Scalar *older, *x, *b, *diagonal;
  Real omega;
  Real weight;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    const Scalar factor = weight * load_or(diagonal, i, 1);
    return {{(1 - omega) * load_or(older, i, 0) + omega * x[i] + factor * b[i], factor}};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, const Loaded& loaded, const Coefficients&, Sums&) const {
    out[i] = loaded.at[0] - loaded.at[1] * product;
  }
  std::vector<Operand> operands() const {
    return {reading(y, size), writing(out, size), reading(older, size),
            reading(x, size), reading(b, size),   reading(diagonal, size)};
  }
};

/// out = (1 - omega) older + omega x + weight correction, where a null `older` or `x` is zero, and either may be `out`.
/// Moves 4 words a row.
struct Combine : StepOf<Gate, 0> {
  using Loaded = Scalar;

  std::size_t size;
  Scalar* out;
  const Scalar *older, *x, *correction;
  Real omega;
  Real weight;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    return (1 - omega) * load_or(older, i, 0) + omega * load_or(x, i, 0) + weight * correction[i];
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { out[i] = value; }
  std::vector<Operand> operands() const {
    return {writing(out, size), reading(older, size), reading(x, size), reading(correction, size)};
  }
};

}  // namespace cudamanaged::chebyshev
