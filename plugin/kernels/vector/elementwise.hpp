// Bodies of ForEach kernels on vectors.
#pragma once

#include <utility>

#include "kernels/core/for_each.hpp"

namespace cudamanaged {

/// out[i] = formula(in[0][i], ...)
template <class Formula>
struct Map {
  static constexpr int arity = Formula::arity;
  using Loaded = Tuple<Scalar, arity>;

  std::size_t size;
  Scalar* out;
  Tuple<const Scalar*, arity> in;
  Formula formula;

  CUDAMANAGED_INLINE Loaded load(std::size_t i) const {
    Loaded loaded{};
    if constexpr (arity > 0) {
      for (int k = 0; k < arity; ++k) loaded.at[k] = in.at[k][i];
    }
    return loaded;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded) const {
    out[i] = evaluate(loaded, std::make_index_sequence<arity>());
  }
  template <std::size_t... K>
  CUDAMANAGED_INLINE Scalar evaluate([[maybe_unused]] const Loaded& loaded, std::index_sequence<K...>) const {
    return formula(loaded.at[K]...);
  }
  std::vector<Operand> operands() const {
    std::vector<Operand> all{writing(out, size)};
    for (const Scalar* input : in.at) all.push_back(reading(input, size));
    return all;
  }
};

struct Swap {
  std::size_t size;
  Scalar* x;
  Scalar* y;

  CUDAMANAGED_INLINE Tuple<Scalar, 2> load(std::size_t i) const { return {{x[i], y[i]}}; }
  CUDAMANAGED_INLINE void store(std::size_t i, const Tuple<Scalar, 2>& loaded) const {
    x[i] = loaded.at[1];
    y[i] = loaded.at[0];
  }
  std::vector<Operand> operands() const { return {writing(x, size), writing(y, size)}; }
};

/// A swap has four streams, and is faster with one index a thread.
template <>
inline constexpr int for_each_items<Swap> = 1;

/// y = beta y + sum of alpha[k] x[k]. A zero beta ignores y.
struct LinearCombination {
  static constexpr int max_terms = 32;

  std::size_t size;
  Scalar* y;
  Scalar beta;
  int terms;
  Tuple<const Scalar*, max_terms> x;
  Tuple<Scalar, max_terms> alpha;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    constexpr int batch = 4;  // Loads in flight together.
    Scalar sum = is_zero(beta) ? Scalar(0) : beta * y[i];
    for (int first = 0; first < terms; first += batch) {
      Scalar loaded[batch];
      CUDAMANAGED_UNROLL
      for (int k = 0; k < batch; ++k) loaded[k] = first + k < terms ? x.at[first + k][i] : Scalar(0);
      CUDAMANAGED_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (first + k < terms) sum += alpha.at[first + k] * loaded[k];
      }
    }
    return sum;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar sum) const { y[i] = sum; }
  std::vector<Operand> operands() const {
    std::vector<Operand> all{writing(y, size)};
    for (int k = 0; k < terms; ++k) all.push_back(reading(x.at[k], size));
    return all;
  }
};

/// out[i] = in[index[i]], or zero where the index is negative.
struct Gather {
  std::size_t size;
  Scalar* out;
  const Scalar* in;
  std::size_t in_size;
  const std::int32_t* index;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const { return index[i] < 0 ? Scalar(0) : in[index[i]]; }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar value) const { out[i] = value; }
  std::vector<Operand> operands() const { return {writing(out, size), reading(in, in_size), reading(index, size)}; }
};

/// A Gather from up to three arrays, which the index numbers one after another.
struct GatherFromParts {
  std::size_t size;
  Scalar* out;
  Tuple<const Scalar*, 3> in;
  Tuple<std::size_t, 3> in_size;
  const std::int32_t* index;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    if (index[i] < 0) return 0;
    const auto at = static_cast<std::size_t>(index[i]);
    const std::size_t two = in_size.at[0] + in_size.at[1];
    return at < in_size.at[0] ? in.at[0][at] : at < two ? in.at[1][at - in_size.at[0]] : in.at[2][at - two];
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar value) const { out[i] = value; }
  std::vector<Operand> operands() const {
    return {writing(out, size), reading(index, size), reading(in.at[0], in_size.at[0]),
            reading(in.at[1], in_size.at[1]), reading(in.at[2], in_size.at[2])};
  }
};

/// The numbers between about -1 and 1 that PETSc hashes from global indices, to start its eigenvalue estimates.
struct Noise : NoLoad {
  std::size_t size;
  Scalar* out;
  std::size_t first_index;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    auto bits = static_cast<std::uint32_t>(first_index + i);
    for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 16U) * 0x45d9f3bU;
    out[i] = static_cast<Real>((static_cast<double>(bits ^ bits >> 16U) - 0x1p31) * 5e-10);
  }
  std::vector<Operand> operands() const { return {writing(out, size)}; }
};

/// Sets, or adds to, out[i] the sum of the inputs source[k], for k from first[i] up to first[i + 1]. Inputs are
/// numbered through `own` and then `received`. A null `first` means one input each, and a null `source` that k is it.
struct Assemble {
  std::size_t size;
  Scalar* out;
  bool add;
  const Scalar* own;
  std::size_t own_size;
  const Scalar* received;
  std::size_t received_size;
  const std::int32_t* first;
  const std::int32_t* source;
  std::size_t sources;

  CUDAMANAGED_INLINE Scalar input(std::size_t k) const {
    const std::size_t at = source ? source[k] : k;
    return at < own_size ? own[at] : received[at - own_size];
  }
  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    Scalar sum = first ? Scalar(0) : input(i);
    if (first) {
      for (std::int32_t k = first[i]; k < first[i + 1]; ++k) sum += input(k);
    }
    return add ? out[i] + sum : sum;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar sum) const { out[i] = sum; }
  std::vector<Operand> operands() const {
    return {writing(out, size), reading(own, own_size), reading(received, received_size), reading(first, size + 1),
            reading(source, sources)};
  }
};

enum class Merge { insert, add, max, min };

/// Merges in[source[k]], for k from first[i] up to first[i + 1], into out[target[i]]. Targets are distinct, so
/// the order of a sum is fixed and no atomics are needed. With one source each, `first` is null.
struct Scatter {
  std::size_t size;
  Merge merge;
  Scalar* out;
  std::size_t out_size;
  const Scalar* in;
  std::size_t in_size;
  const std::int32_t* target;
  const std::int32_t* first;
  const std::int32_t* source;
  std::size_t sources;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    const std::size_t end = first ? first[i + 1] : i + 1;
    if (merge == Merge::insert) return in[source[end - 1]];
    Scalar merged = out[target[i]];
    for (std::size_t k = first ? first[i] : i; k < end; ++k) {
      const Scalar value = in[source[k]];
      if (merge == Merge::add) {
        merged += value;
      } else if ((real_part(merged) < real_part(value)) == (merge == Merge::max)) {
        merged = value;
      }
    }
    return merged;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar merged) const { out[target[i]] = merged; }
  std::vector<Operand> operands() const {
    return {writing(out, out_size), reading(in, in_size), reading(target, size), reading(first, size + 1),
            reading(source, sources)};
  }
};

}  // namespace cudamanaged
