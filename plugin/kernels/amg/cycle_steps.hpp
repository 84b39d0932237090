// The kernels of a multigrid cycle.
#pragma once

#include "kernels/amg/row_steps.hpp"
#include "kernels/core/step.hpp"

namespace cudamanaged {

/// y = scale (x_weight x + b_weight b + product_weight A v): a smoothing step, a residual, or a transfer between
/// levels. A null x or b is zero, and x may be y. Moves the matrix and 2 to 4 words a row.
struct Blend : StepOf<Gate, 0> {
  using Loaded = Scalar;

  std::size_t size;
  Scalar* y;
  Real product_weight;
  const Scalar* x = nullptr;
  Real x_weight = 1;
  const Scalar* b = nullptr;
  Real b_weight = 1;
  const Real* scales = nullptr;  ///< Null if all are 1.
  bool with_signs = false;       ///< Otherwise the scales' magnitudes.

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    return (x ? x_weight * x[i] : 0) + (b ? b_weight * b[i] : 0);
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, Loaded rest, const Coefficients&, Sums&) const {
    const Scalar sum = rest + product_weight * product;
    y[i] = !scales ? sum : (with_signs ? scales[i] : magnitude(scales[i])) * sum;
  }
  std::vector<Operand> operands() const {
    return {writing(y, size), reading(x, size), reading(b, size), reading(scales, size)};
  }
};

/// y = weight scale x. Moves 3 words a row.
struct Rescale : StepOf<Gate, 0> {
  using Loaded = Scalar;

  std::size_t size;
  Scalar* y;
  const Scalar* x;
  const Real* scales;  ///< Null if all are 1.
  bool with_signs;
  Real weight = 1;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    return weight * (!scales ? 1 : with_signs ? scales[i] : magnitude(scales[i])) * x[i];
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { y[i] = value; }
  std::vector<Operand> operands() const { return {writing(y, size), reading(x, size), reading(scales, size)}; }
};

/// y = x_weight x + weight scale^2 r: a smoothing step on unknowns that are not scaled. A null x is zero.
struct Correct {
  std::size_t size;
  Scalar* y;
  const Scalar* x;
  Real x_weight;
  const Scalar* r;
  Real weight;
  const Real* scales;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    return (x ? x_weight * x[i] : 0) + weight * scales[i] * (scales[i] * r[i]);
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar value) const { y[i] = value; }
  std::vector<Operand> operands() const {
    return {writing(y, size), reading(x, size), reading(r, size), reading(scales, size)};
  }
};

/// Inverts the scaled matrix of the coarsest level in one block, by Gauss-Jordan elimination down the diagonal. An
/// unknown whose pivot is no larger than `least_pivot` is left at zero, which solves a singular system.
struct InvertCoarsest {
  static constexpr std::int32_t max_rows = 200;

  SparseValues matrix;
  const Real* scales;
  Real least_pivot;
  Scalar* inverse;

  CUDAMANAGED_INLINE static void meet() {
#if defined(__CUDA_ARCH__)
    __syncthreads();
#endif
  }
  /// The work of one of the block's `threads`. The two lines have room for a row each.
  CUDAMANAGED_INLINE void run(int thread, int threads, Scalar* pivot_row, Scalar* pivot_column) const {
    const int n = matrix.pattern.rows;
    for (int k = thread; k < n * n; k += threads) inverse[k] = 0;
    meet();
    for (int k = thread; k < matrix.pattern.entries; k += threads) {
      const int row = DeviceRows::find(matrix.pattern.row_start, 0, n, k);
      const int column = matrix.pattern.column[k];
      inverse[row * n + column] = matrix.values[k] * (scales[row] * magnitude(scales[column]));
    }
    for (int p = 0; p < n; ++p) {
      meet();
      const Scalar pivot = inverse[p * n + p];
      const Scalar reciprocal = magnitude(pivot) > least_pivot ? 1 / pivot : 0;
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
                  {reading(matrix.values, matrix.pattern.entries), reading(scales, n), writing(inverse, n * n)});
  }
};

inline void run_serial(const InvertCoarsest& kernel) {
  Tuple<Scalar, InvertCoarsest::max_rows> pivot_row{};
  Tuple<Scalar, InvertCoarsest::max_rows> pivot_column{};
  kernel.run(0, 1, pivot_row.at, pivot_column.at);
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
