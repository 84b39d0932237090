// The kernels of the simplest operators: moves between a vector and its parts, and the removal of a null space.
#pragma once

#include "kernels/core/step.hpp"
#include "kernels/vector/elementwise.hpp"

namespace cudamanaged {

/// Some entries of a vector, by their indices. A negative index stands for no entry, and a null list for all in order.
struct Selection {
  const std::int32_t* index;
  std::size_t count;
  std::size_t extent;  ///< The vector's length.

  static Selection all(std::size_t size) { return {nullptr, size, size}; }
  CUDAMANAGED_INLINE std::int64_t operator[](std::size_t i) const {
    return index ? index[i] : static_cast<std::int64_t>(i);
  }
};

/// out[to] = weight diagonal (in[from] - less), or that is added. `to` has no entry twice, and a null `diagonal` or
/// `less` is left out.
struct Move : StepOf<Gate, 0> {
  struct Loaded {
    Scalar value;
    std::int64_t place;
  };

  std::size_t size;
  const Scalar* in;
  Selection from;
  Scalar* out;
  Selection to;
  const Scalar *less = nullptr, *diagonal = nullptr;
  Scalar weight = 1;
  bool adds = false;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    // No load waits for another, except for its index.
    const std::int64_t source = from[i];
    const std::int64_t place = to[i];
    const Scalar subtracted = less ? less[i] : Scalar(0);
    const Scalar factor = diagonal ? diagonal[i] : Scalar(1);
    const Scalar taken = source < 0 ? Scalar(0) : in[source];
    const Scalar base = adds && place >= 0 ? out[place] : Scalar(0);
    return {base + weight * ((taken - subtracted) * factor), place};
  }
  CUDAMANAGED_INLINE void store(std::size_t, const Loaded& loaded, const Coefficients&, Sums&) const {
    if (loaded.place >= 0) out[loaded.place] = loaded.value;
  }
  std::vector<Operand> operands() const {
    return {reading(in, from.extent), reading(from.index, size), writing(out, to.extent),
            reading(to.index, size),  reading(less, size),       reading(diagonal, size)};
  }
};

/// Assemble, behind a gate.
struct Collect : StepOf<Gate, 0> {
  using Loaded = Scalar;

  std::size_t size;
  Assemble sums;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const { return sums.load(i); }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded sum, const Coefficients&, Sums&) const { sums.store(i, sum); }
  std::vector<Operand> operands() const { return sums.operands(); }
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
