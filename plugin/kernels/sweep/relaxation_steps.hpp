// The kernels of SOR, besides its sweeps.
#pragma once

#include "kernels/core/step.hpp"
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

/// Inverts each node's diagonal block by Gauss-Jordan elimination with row pivoting. Counts the blocks that are
/// singular, or are one entry below `smallest`.
struct InvertNodes : reduction::Summing<Real, 1> {
  std::size_t size;
  SquareRows pattern;
  EntryValues values;
  Real smallest;
  Scalar* inverses;
  int node_rows;

  CUDAMANAGED_INLINE Real term(std::size_t first, int) const {
    if (pattern.nodes[first].before > 0) return 0;
    const int n = pattern.nodes[first].after + 1;
    Scalar a[InNode::max_rows][2 * InNode::max_rows];
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        a[i][j] = values[pattern.diagonal[first + i] - i + j];
        a[i][n + j] = Scalar(i == j ? 1 : 0);
      }
    }
    if (n == 1 && magnitude(a[0][0]) < smallest) return 1;
    for (int k = 0; k < n; ++k) {
      if (!clear_column(a, n, k)) return 1;
    }
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) inverses[(first + i) * node_rows + j] = a[i][n + j];
    }
    return 0;
  }
  /// Returns false if the column has no pivot.
  CUDAMANAGED_INLINE static bool clear_column(Scalar (*a)[2 * InNode::max_rows], int n, int k) {
    int best = k;
    for (int i = k + 1; i < n; ++i) best = magnitude(a[i][k]) > magnitude(a[best][k]) ? i : best;
    const Scalar pivot = a[best][k];
    if (is_zero(pivot)) return false;
    for (int j = k; j < 2 * n; ++j) {
      const Scalar scaled = a[best][j] / pivot;
      a[best][j] = a[k][j];
      a[k][j] = scaled;
    }
    for (int i = 0; i < n; ++i) {
      const Scalar multiplier = a[i][k];
      for (int j = k; j < 2 * n && i != k; ++j) a[i][j] -= multiplier * a[k][j];
    }
    return true;
  }
  std::vector<Operand> operands() const {
    return joined(joined(pattern.operands(), values.operands(pattern.entries)), {writing(inverses, size * node_rows)});
  }
};

/// y = the nodes' inverses times b.
struct ScaleByNodes : StepOf<Gate, 0> {
  using Loaded = Scalar;

  std::size_t size;
  const InNode* nodes;
  const Scalar* inverses;
  int node_rows;
  const Scalar* b;
  Scalar* y;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    const InNode node = nodes[i];
    Scalar sum(0);
    for (int k = 0; k <= node.before + node.after; ++k) sum += inverses[i * node_rows + k] * b[i - node.before + k];
    return sum;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { y[i] = value; }
  std::vector<Operand> operands() const {
    return {reading(nodes, size), reading(inverses, size * node_rows), reading(b, size), writing(y, size)};
  }
};

/// y = base + weight (the diagonal blocks + shift) x, plus the upper triangle times x if `with_upper`.
struct MultiplyBlocks : NoLoad {
  std::size_t size;
  SquareRows pattern;
  const Scalar* values;
  Real weight, shift;
  bool with_upper;
  const Scalar *base, *x;  ///< A null base is zero.
  Scalar* y;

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
