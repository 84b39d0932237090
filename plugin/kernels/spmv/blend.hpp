// The one step that smoothers, residuals, transfers and scalings are made of.
#pragma once

#include "kernels/core/step.hpp"

namespace cudamanaged {

struct BlendWeights {
  Real product = 0, x = 0, b = 0, older = 0;
};

/// A ForEach body that carries weights to the device in its own arguments, which needs no wait.
struct StoreWeights : NoLoad {
  std::size_t size;
  BlendWeights weights;
  BlendWeights* to;

  CUDAMANAGED_INLINE void store(std::size_t, int) const { *to = weights; }
  std::vector<Operand> operands() const { return {writing(to, 1)}; }
};

/// y = scales (w.older older + w.x x + diagonal (w.b b + w.product A v)). A null vector is zero, a null diagonal or
/// scale is 1, and `older`, x or b may be y. Moves the matrix, and a word a row for each array.
struct Blend : StepOf<Gate, 0> {
  struct Loaded {
    Scalar rest, factor;
  };

  std::size_t size;
  Scalar* y;
  BlendWeights weights;
  const Scalar *x = nullptr, *b = nullptr, *older = nullptr, *diagonal = nullptr;
  const BlendWeights* stored_weights = nullptr;  ///< If given, these count, so that a graph serves new weights.
  const Real* scales = nullptr;
  bool with_signs = false;  ///< Otherwise the scales' magnitudes.

  bool is_plain() const { return !older && !diagonal && !stored_weights; }

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    const BlendWeights w = stored_weights ? *stored_weights : weights;
    const Scalar factor = diagonal ? diagonal[i] : Scalar(1);
    return {term(w.older, older, i) + term(w.x, x, i) + factor * term(w.b, b, i), w.product * factor};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, const Loaded& loaded, const Coefficients&, Sums&) const {
    finish(i, loaded.rest + loaded.factor * product);
  }
  CUDAMANAGED_INLINE static Scalar term(Real weight, const Scalar* vector, std::size_t i) {
    return vector ? weight * vector[i] : Scalar(0);
  }
  CUDAMANAGED_INLINE void finish(std::size_t i, Scalar sum) const {
    y[i] = !scales ? sum : (with_signs ? scales[i] : std::fabs(scales[i])) * sum;
  }
  std::vector<Operand> operands() const {
    return {writing(y, size),        reading(x, size),           reading(b, size),     reading(older, size),
            reading(diagonal, size), reading(stored_weights, 1), reading(scales, size)};
  }
};

/// A Blend that is_plain(), which takes fewer registers.
struct PlainBlend : Blend {
  using Loaded = Scalar;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    return term(weights.x, x, i) + term(weights.b, b, i);
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, Loaded rest, const Coefficients&, Sums&) const {
    finish(i, rest + weights.product * product);
  }
};

/// A Blend whose product is in an array already, or is null and so zero.
struct Combine : Blend {
  using Loaded = Scalar;

  const Scalar* product = nullptr;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    const Blend::Loaded loaded = Blend::load(i, c);
    return product ? loaded.rest + loaded.factor * product[i] : loaded.rest;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded sum, const Coefficients&, Sums&) const { finish(i, sum); }
  std::vector<Operand> operands() const { return joined(Blend::operands(), {reading(product, size)}); }
};

}  // namespace cudamanaged
