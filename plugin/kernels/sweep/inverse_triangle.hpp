// Sweeps by a triangle's dense inverse. A multigrid's coarse matrices have few rows and nearly as many levels, so a
// product with the inverse takes a small part of the time that the chain of levels does.
#pragma once

#include <algorithm>
#include <numeric>

#include "kernels/sweep/sweep_kernel.hpp"

namespace cudamanaged {

/// By position, each row up to and with its diagonal entry.
struct InverseTriangle {
  /// A column fits in the shared memory that any block may have.
  static constexpr std::size_t max_rows = 2560;

  Scalar* values;

  CUDAMANAGED_INLINE static std::size_t entries_before(std::size_t row) { return row * (row + 1) / 2; }
  CUDAMANAGED_INLINE Scalar* row(std::int32_t at) const { return values + entries_before(at); }
};

struct InvertTriangle {
  SweepRows rows;
  InverseTriangle inverse;

  std::vector<Operand> operands() const {
    return {reading(rows.start, rows.size + 1), reading(rows.source, rows.entries), reading(rows.values, rows.entries),
            writing(inverse.values, InverseTriangle::entries_before(rows.size))};
  }
};

/// Gives the result of the sweep, whose x must be apart from its y.
struct SweepByInverse {
  RunSweep sweep;
  InverseTriangle inverse;

  std::vector<Operand> operands() const {
    return joined(sweep.operands(), {reading(inverse.values, InverseTriangle::entries_before(sweep.rows.size))});
  }
};

inline void run_serial(const InvertTriangle& kernel) {
  const SweepRows& rows = kernel.rows;
  for (std::int32_t at = 0; at < rows.size; ++at) {
    Scalar* const row = kernel.inverse.row(at);
    std::fill_n(row, at, Scalar(0));
    row[at] = Scalar(1);
    for (std::int32_t k = rows.start[at]; k < rows.start[at + 1]; ++k) {
      const Scalar* const earlier = kernel.inverse.row(rows.source[k]);
      for (std::int32_t column = 0; column <= rows.source[k]; ++column) row[column] -= rows.values[k] * earlier[column];
    }
  }
}

inline void run_serial(const SweepByInverse& kernel) {
  std::vector<Scalar> b(kernel.sweep.rows.size);
  for (int column = 0; column < kernel.sweep.columns.count; ++column) {
    if (kernel.sweep.columns.is_shut(column)) continue;
    for (std::int32_t at = 0; at < kernel.sweep.rows.size; ++at) {
      b[at] = kernel.sweep.right_side(column, at);
      kernel.sweep.store(column, at,
                         std::inner_product(b.data(), b.data() + at + 1, kernel.inverse.row(at), Scalar(0)));
    }
  }
}

int run_on_gpu(const InvertTriangle& kernel, const Gpu& gpu);
int run_on_gpu(const SweepByInverse& kernel, const Gpu& gpu);

}  // namespace cudamanaged
