// Kernels on some of a vector's entries: every so-manyth, or those of a list.
#pragma once

#include <cstdint>

#include "kernels/core/for_each.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {

/// Entry i of a subset is at index[i] or, with no index, at start + i * step. A negative index selects nothing.
struct Subset {
  std::size_t extent;  ///< The length of the whole array.
  std::size_t start = 0;
  std::size_t step = 1;
  const std::int32_t* index = nullptr;

  CUDAMANAGED_INLINE std::int64_t operator[](std::size_t i) const {
    return index ? index[i] : static_cast<std::int64_t>(start + i * step);
  }
};

enum class Change { set, add, max, multiply };

/// Changes distinct entries of `out`, each by its entry of `in` or, with no `in`, by `factor`. An entry of `in` that is
/// added is multiplied by `factor` first.
struct ChangeSelected {
  std::size_t size;
  Change change;
  Scalar* out;
  Subset to;
  Scalar factor = 1;
  const Scalar* in = nullptr;
  Subset from = {0};

  CUDAMANAGED_INLINE bool skips(std::size_t i) const { return to[i] < 0 || from[i] < 0; }
  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    if (skips(i)) return 0;
    const Scalar value = in ? in[from[i]] : factor;
    if (change == Change::set) return value;
    const Scalar old = out[to[i]];
    if (change == Change::add) return old + (in ? factor * value : value);
    if (change == Change::multiply) return old * value;
    return real_part(old) < real_part(value) ? value : old;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar value) const {
    if (!skips(i)) out[to[i]] = value;
  }
  std::vector<Operand> operands() const {
    return {writing(out, to.extent), reading(to.index, size), reading(in, from.extent), reading(from.index, size)};
  }
};

namespace reduction {

struct StridedInput {
  std::size_t size;
  const Scalar* x;
  std::size_t step;

  std::vector<Operand> operands() const { return {reading(x, size == 0 ? 0 : (size - 1) * step + 1)}; }
};

enum class Term { value, negated, magnitude, square };

struct StridedSum : StridedInput, Summing<Scalar, 1> {
  Term kind;

  CUDAMANAGED_INLINE Scalar term(std::size_t i, int) const {
    const Scalar entry = x[i * step];
    return kind == Term::value ? entry : Scalar(kind == Term::square ? magnitude_squared(entry) : magnitude(entry));
  }
};

/// As in PETSc's strided scans, a NaN never wins.
struct StridedLargest : StridedInput, FirstLargest {
  Term kind;

  CUDAMANAGED_INLINE Value term(std::size_t i, int) const {
    const Scalar entry = x[i * step];
    const Real value = kind == Term::magnitude ? magnitude(entry)
                       : kind == Term::value   ? real_part(entry)
                                               : -real_part(entry);
    return {value, value != value ? -1 : static_cast<std::int64_t>(i)};
  }
};

}  // namespace reduction

}  // namespace cudamanaged
