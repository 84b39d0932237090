// The kernels of SOR, besides its sweeps.
#pragma once

#include "kernels/core/step.hpp"
#include "kernels/dense/inverse.hpp"
#include "kernels/sweep/triangle.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {

/// Counts the diagonal entries that are zero.
struct ZeroDiagonals : reduction::Summing<Real, 1> {
  std::size_t size;
  SquareRows pattern;
  EntryValues values;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const { return is_zero(values[pattern.diagonal[row]]) ? 1 : 0; }
  std::vector<Operand> operands() const { return joined(pattern.operands(), values.operands(pattern.entries)); }
};

/// Inverts each node's diagonal block. Counts the blocks that are singular, or are one entry below `smallest`.
struct InvertNodes : reduction::Summing<Real, 1> {
  std::size_t size;
  SquareRows pattern;
  EntryValues values;
  Real smallest;
  Scalar* inverses;
  int node_rows;
  std::int32_t* pivots;

  CUDAMANAGED_INLINE Real term(std::size_t first, int) const {
    if (pattern.nodes[first].before > 0) return 0;
    const int n = pattern.nodes[first].rows();
    Scalar* const a = inverses + first * node_rows;
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) a[i * n + j] = values[pattern.diagonal[first + i] - i + j];
    }
    if (n == 1 && magnitude(*a) < smallest) return 1;
    return invert(Alone{}, a, n, pivots + first) ? 0 : 1;
  }
  std::vector<Operand> operands() const {
    return joined(joined(pattern.operands(), values.operands(pattern.entries)),
                  {writing(inverses, size * node_rows), scratch(pivots, size)});
  }
};

/// y = the nodes' inverses times b.
struct ScaleByNodes : StepOf<Gate, 0> {
  using Loaded = Scalar;
  std::size_t size;
  const InNode* nodes;
  const Scalar* inverses;
  int node_rows;
  const std::int32_t* places;  ///< Each row's entry of b and y. Null for the identity.
  const Scalar* b;
  Scalar* y;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    const InNode node = nodes[i];
    const Scalar* const weights = inverses + node.inverse_row(i, node_rows);
    const std::size_t first = i - node.before;
    Scalar sum(0);
    for (int k = 0; k < node.rows(); ++k) sum += weights[k] * b[places ? places[first + k] : first + k];
    return sum;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const {
    y[places ? places[i] : i] = value;
  }
  std::vector<Operand> operands() const {
    return {reading(nodes, size), reading(inverses, size * node_rows), reading(places, size), reading(b, size),
            writing(y, size)};
  }
};

/// y = base + weight (the diagonal blocks + shift) x, plus the upper triangle times x if `with_upper`.
struct MultiplyBlocks : NoLoad {
  std::size_t size;
  SquareRows pattern;
  const Scalar* values;
  const Scalar* x;
  Scalar* y;
  Real weight = 1;
  Real shift = 0;
  bool with_upper = false;
  const Scalar* base = nullptr;  ///< Null for zero.

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const InNode node = pattern.node_of(static_cast<std::int32_t>(i));
    std::int32_t k = pattern.diagonal[i] - node.before;
    Scalar sum = shift * x[i];
    for (; k <= pattern.diagonal[i] + node.after; ++k) sum += values[k] * x[pattern.column[k]];
    sum *= weight;
    for (; with_upper && k < pattern.row_start[i + 1]; ++k) sum += values[k] * x[pattern.column[k]];
    y[i] = base ? base[i] + sum : sum;
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(),
                  {reading(values, pattern.entries), reading(base, size), reading(x, size), writing(y, size)});
  }
};

}  // namespace cudamanaged
