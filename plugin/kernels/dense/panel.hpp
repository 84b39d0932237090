// Dense matrices that are stored by columns, and the kernels that take them entry by entry.
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {

struct Shape {
  std::size_t rows, columns, stride;

  CUDAMANAGED_INLINE std::size_t size() const { return rows * columns; }
  CUDAMANAGED_INLINE bool has_gaps() const { return stride != rows && columns > 1; }
  /// From the first entry to the last, gaps and all.
  std::size_t extent() const { return size() > 0 ? (columns - 1) * stride + rows : 0; }
  /// Where the i-th entry is.
  CUDAMANAGED_INLINE std::size_t place(std::size_t i) const { return has_gaps() ? i / rows * stride + i % rows : i; }
};

struct Panel : Shape {
  Scalar* at;

  Panel part(std::size_t first_column, std::size_t count) const {
    return {{rows, count, stride}, at + first_column * stride};
  }
  /// As a matrix of one row.
  Panel diagonal() const { return {{1, rows < columns ? rows : columns, stride + 1}, at}; }
  static Panel column(const Scalar* entries, std::size_t size) {
    return {{size, 1, size}, const_cast<Scalar*>(entries)};
  }
  static Panel row(const Scalar* entries, std::size_t size) { return {{1, size, 1}, const_cast<Scalar*>(entries)}; }
};

/// y = left (alpha x + beta y) right. An x with no array is all ones, and a zero beta ignores y. The factors are
/// diagonal, and null for the identity.
struct CombinePanels {
  CombinePanels(const Panel& result, Scalar x_weight, const Panel& input, Scalar y_weight)
      : size(result.size()), y(result), x(input), alpha(x_weight), beta(y_weight) {}
  static CombinePanels copy(const Panel& from, const Panel& to) { return {to, 1, from, 0}; }

  std::size_t size;
  Panel y, x;
  Scalar alpha, beta;
  const Scalar* left = nullptr;
  const Scalar* right = nullptr;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    Scalar value = !x.at ? alpha : alpha == Scalar(1) ? x.at[x.place(i)] : alpha * x.at[x.place(i)];
    if (!is_zero(beta)) value += beta == Scalar(1) ? y.at[y.place(i)] : beta * y.at[y.place(i)];
    if (left) value *= left[i % y.rows];
    return right ? value * right[i / y.rows] : value;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar value) const { y.at[y.place(i)] = value; }
  std::vector<Operand> operands() const {
    return {writing(y.at, y.extent()), reading(x.at, x.extent()), reading(left, y.rows), reading(right, y.columns)};
  }
};

/// The sum of magnitudes, then the sum of squares.
struct PanelNorms : reduction::Summing<Real, 2> {
  std::size_t size;
  Panel x;

  CUDAMANAGED_INLINE Real term(std::size_t i, int k) const {
    return k == 0 ? magnitude(x.at[x.place(i)]) : magnitude_squared(x.at[x.place(i)]);
  }
  std::vector<Operand> operands() const { return {reading(x.at, x.extent())}; }
};

/// The largest sum of magnitudes along a row.
struct LargestRowSum : reduction::Largest {
  std::size_t size;
  Panel x;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const {
    Real sum = 0;
    for (std::size_t j = 0; j < x.columns; ++j) sum += magnitude(x.at[j * x.stride + row]);
    return sum;
  }
  std::vector<Operand> operands() const { return {reading(x.at, x.extent())}; }
};

}  // namespace cudamanaged
