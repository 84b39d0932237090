// The kernels of multigrid's coarsest level.
#pragma once

#include "kernels/amg/row_steps.hpp"

namespace cudamanaged {

/// Inverts the scaled matrix of the coarsest level in one block, by Gauss-Jordan elimination along the diagonal. An
/// unknown whose pivot is noise is left at zero, which solves a singular system. The heaviest come last, so that the
/// one left at zero is the one that best absorbs the rounding of a right-hand side.
struct InvertCoarsest {
  static constexpr std::int32_t max_rows = 200;

  SparseValues matrix;
  const Real *scales, *masses;
  Scalar* inverse;
  RowFindings* findings;

  /// What the block's threads share.
  struct Lines {
    Scalar pivot_row[max_rows], pivot_column[max_rows];
    std::int32_t order[max_rows];
  };

  /// A pivot is the energy of the vectors that its column and its row hold so far. Most are too large to need a closer
  /// look.
  CUDAMANAGED_INLINE bool is_real(const std::int32_t* order, int step) const {
    const int n = matrix.pattern.rows;
    const int p = order[step];
    const Real pivot = magnitude(inverse[p * n + p]);
    if (pivot > Real(0.01)) return true;
    Real mass = 0;
    for (int earlier = 0; earlier <= step; ++earlier) {
      const int k = order[earlier];
      const Real square = k == p ? 1 : magnitude(inverse[k * n + p] * inverse[p * n + k]);
      mass += (masses ? masses[k] * scales[k] * scales[k] : 1) * square;
    }
    return Stiffness::judge(pivot, mass, findings);
  }
  /// About the logarithm of a row's mass, whose last digits vary from run to run. The factor keeps round masses off the
  /// steps.
  CUDAMANAGED_INLINE Real heaviness(int k) const {
    return masses && masses[k] > 0 ? std::logb(masses[k] * Real(1.2345)) : 0;
  }

  CUDAMANAGED_INLINE static void meet() {
#if defined(__CUDA_ARCH__)
    __syncthreads();
#endif
  }
  /// The work of one of the block's `threads`.
  CUDAMANAGED_INLINE void run(int thread, int threads, Lines& lines) const {
    const int n = matrix.pattern.rows;
    auto& [pivot_row, pivot_column, order] = lines;
    for (int k = thread; k < n; k += threads) pivot_row[k] = heaviness(k);
    for (int k = thread; k < n * n; k += threads) inverse[k] = 0;
    meet();
    for (int k = thread; k < matrix.pattern.entries; k += threads) {
      const int row = DeviceRows::find(matrix.pattern.row_start, 0, n, k);
      const int column = matrix.pattern.column[k];
      inverse[row * n + column] = matrix.values[k] * (scales[row] * magnitude(scales[column]));
    }
    for (int k = thread; k < n; k += threads) {
      int place = 0;
      for (int other = 0; other < n; ++other)
        place += pivot_row[other] < pivot_row[k] || (pivot_row[other] == pivot_row[k] && other < k) ? 1 : 0;
      order[place] = k;
    }
    for (int step = 0; step < n; ++step) {
      meet();
      const int p = order[step];
      const Scalar reciprocal = thread < n && is_real(order, step) ? 1 / inverse[p * n + p] : 0;
      for (int k = thread; k < n; k += threads) {
        pivot_row[k] = reciprocal * (k == p ? 1 : inverse[p * n + k]);
        pivot_column[k] = k == p ? -1 : inverse[k * n + p];
      }
      meet();
      for (int k = thread, row = thread / n, column = thread % n; k < n * n; k += threads) {
        inverse[k] = (row == p || column == p ? 0 : inverse[k]) - pivot_column[row] * pivot_row[column];
        column += threads % n;
        row += threads / n + (column >= n ? 1 : 0);
        column -= column >= n ? n : 0;
      }
    }
  }
  std::vector<Operand> operands() const {
    const std::size_t n = matrix.pattern.rows;
    return joined(matrix.pattern.operands(),
                  {reading(matrix.values, matrix.pattern.entries), reading(scales, n), reading(masses, n),
                   writing(inverse, n * n), writing_exactly(findings, 1)});
  }
};

inline void run_serial(const InvertCoarsest& kernel) {
  InvertCoarsest::Lines lines{};
  kernel.run(0, 1, lines);
}
int run_on_gpu(const InvertCoarsest& kernel, const Gpu& gpu);

/// x = the inverse, or its transpose, times b.
struct SolveCoarsest {
  struct Row {
    std::int32_t index, length;
  };
  using Value = Scalar;

  std::size_t size;
  const Scalar *inverse, *b;
  Scalar* x;
  bool transposed;

  std::size_t mean_length() const { return 4 * size; }  // Asks for large teams, since there are few rows.
  CUDAMANAGED_INLINE Row start(std::int32_t i) const { return {i, static_cast<std::int32_t>(size)}; }
  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    return inverse[transposed ? k * size + row.index : row.index * size + k] * b[k];
  }
  CUDAMANAGED_INLINE static Value combine(Value a, Value c) { return a + c; }
  CUDAMANAGED_INLINE void finish(const Row& row, Value sum) const { x[row.index] = sum; }
  std::vector<Operand> operands() const { return {reading(inverse, size * size), reading(b, size), writing(x, size)}; }
};

}  // namespace cudamanaged
