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
  static constexpr std::int32_t max_rows = 128;  ///< As many as fit a block's registers.

  SparseValues matrix;
  const Real* scales;
  Real least_pivot;
  Scalar* inverse;

  CUDAMANAGED_INLINE Scalar scaled_entry(std::int32_t row, std::int32_t column) const {
    const DeviceRows& pattern = matrix.pattern;
    if (row >= pattern.rows || column >= pattern.rows || pattern.row_start[row] == pattern.row_start[row + 1]) return 0;
    const std::int32_t k = DeviceRows::find(pattern.column, pattern.row_start[row], pattern.row_start[row + 1], column);
    return pattern.column[k] == column ? matrix.values[k] * (scales[row] * magnitude(scales[column])) : 0;
  }
  /// An entry after one step, from those that its row and its column have in line with the pivot.
  CUDAMANAGED_INLINE static Scalar eliminated(Scalar entry, bool in_pivot_row, bool in_pivot_column, Scalar of_row,
                                              Scalar of_column, Scalar reciprocal) {
    return (in_pivot_row || in_pivot_column ? 0 : entry) -
           (in_pivot_row ? -1 : of_row) * (reciprocal * (in_pivot_column ? 1 : of_column));
  }
  CUDAMANAGED_INLINE Scalar reciprocal_of(Scalar pivot) const { return magnitude(pivot) > least_pivot ? 1 / pivot : 0; }
  std::vector<Operand> operands() const {
    const std::size_t n = matrix.pattern.rows;
    return joined(matrix.pattern.operands(),
                  {reading(matrix.values, matrix.pattern.entries), reading(scales, n), writing(inverse, n * n)});
  }
};

inline void run_serial(const InvertCoarsest& kernel) {
  const int n = kernel.matrix.pattern.rows;
  Scalar* const inverse = kernel.inverse;
  for (int k = 0; k < n * n; ++k) inverse[k] = kernel.scaled_entry(k / n, k % n);
  std::vector<Scalar> pivot_row(n);
  for (int p = 0; p < n; ++p) {
    for (int column = 0; column < n; ++column) pivot_row[column] = inverse[p * n + column];
    const Scalar reciprocal = kernel.reciprocal_of(pivot_row[p]);
    for (int row = 0; row < n; ++row) {
      const Scalar of_row = inverse[row * n + p];
      for (int column = 0; column < n; ++column) {
        Scalar& entry = inverse[row * n + column];
        entry = InvertCoarsest::eliminated(entry, row == p, column == p, of_row, pivot_row[column], reciprocal);
      }
    }
  }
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
