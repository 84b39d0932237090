// The kernels of the simplest recordable operators: a diagonal scaling, and the removal of a null space.
#pragma once

#include "kernels/core/step.hpp"

namespace cudamanaged {

/// y = diagonal x, where a null diagonal is the identity. Moves 3 words a row.
struct ScaleByDiagonal : StepOf<Gate, 0> {
  using Loaded = Scalar;

  std::size_t size;
  const Scalar *diagonal, *x;
  Scalar* y;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    return diagonal ? diagonal[i] * x[i] : x[i];
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { y[i] = value; }
  std::vector<Operand> operands() const { return {reading(diagonal, size), reading(x, size), writing(y, size)}; }
};

namespace null_space {

inline constexpr int max_vectors = 8;

/// How much of each vector is to be taken out.
using Weights = Tuple<Scalar, max_vectors>;

/// Up to Width orthogonal vectors of one length. A null vector has 1 in every entry.
template <int Width>
struct Directions {
  std::size_t size;
  int vectors;
  Tuple<const Scalar*, Width> at;

  CUDAMANAGED_INLINE Scalar entry(int k, std::size_t i) const { return at.at[k] ? at.at[k][i] : Scalar(1); }
  std::vector<Operand> operands_with(std::vector<Operand> all) const {
    for (int k = 0; k < vectors; ++k) all.push_back(reading(at.at[k], size));
    return all;
  }
};

/// Concludes Measure.
struct Weigh {
  int vectors;
  Real length_squared;

  CUDAMANAGED_INLINE void operator()(Weights& weights, const Scalar* sums) const {
    for (int k = 0; k < vectors; ++k) weights.at[k] = sums[k] / length_squared;
  }
};

/// The products of x with the directions. The solver's gate steers it, and the weights are another State, so its sums
/// go to `totals`. Moves a word a row, and one for each vector that is not null.
template <int Width>
struct Measure : StepOf<Gate, Width>, Directions<Width> {
  static constexpr bool backward = true;
  using Loaded = Scalar;

  const Scalar* x;

  CUDAMANAGED_INLINE int count() const { return this->vectors; }
  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Gate::Coefficients&) const { return x[i]; }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Gate::Coefficients&,
                                Tuple<Scalar, Width>& sums) const {
    CUDAMANAGED_UNROLL
    for (int k = 0; k < Width; ++k) {
      if (k < this->vectors) sums.at[k] += value * conjugate(this->entry(k, i));
    }
  }
  std::vector<Operand> operands() const { return this->operands_with({reading(x, this->size)}); }
};

/// y = x less the weighted directions. Moves 2 words a row, and one for each vector that is not null.
template <int Width>
struct Remove : StepOf<Gate, 0>, Directions<Width> {
  using Loaded = Scalar;

  const Weights* weights;
  const Scalar* x;
  Scalar* y;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    Scalar value = x[i];
    CUDAMANAGED_UNROLL
    for (int k = 0; k < Width; ++k) {
      if (k < this->vectors) value -= weights->at[k] * this->entry(k, i);
    }
    return value;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { y[i] = value; }
  std::vector<Operand> operands() const {
    return this->operands_with({reading(weights, 1), reading(x, this->size), writing(y, this->size)});
  }
};

}  // namespace null_space
}  // namespace cudamanaged
