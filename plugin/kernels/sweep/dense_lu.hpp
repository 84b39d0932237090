// LU kernels that run as one block, and so suit a small and full pattern: multigrid's coarsest level.
#pragma once

#include "kernels/sweep/elimination.hpp"

namespace cudamanaged {

struct FactorDense {
  static constexpr std::int32_t max_rows = 256;

  LuArrays lu;
  PivotBoost boost;
  std::vector<Operand> operands() const { return lu.operands(true); }
};

/// Unknown i has the right-hand side b[b_index[i]], and goes to x[x_index[i]]. A null index is the identity.
struct SolveDense {
  LuArrays lu;
  Half half;
  bool transposed;
  const Scalar* b;
  const std::int32_t* b_index;
  Scalar* x;
  const std::int32_t* x_index;
  const Gate* gate;  ///< May be null.

  std::vector<Operand> operands() const {
    const std::int32_t rows = lu.pattern.rows;
    return joined(lu.operands(false), {reading(b, rows), reading(b_index, rows), writing(x, rows),
                                       reading(x_index, rows), reading(gate, 1)});
  }
};

inline void run_serial(const FactorDense& kernel) { eliminate_serial(kernel.lu, kernel.boost); }

inline void run_serial(const SolveDense& kernel) {
  if (kernel.gate && kernel.gate->coefficients.stopped) return;
  const std::int32_t n = kernel.lu.pattern.rows;
  const Scalar* const a = kernel.lu.values;
  const bool lower = kernel.half == Half::lower;
  const auto unknown_at = [&](int step) { return lower != kernel.transposed ? step : n - 1 - step; };
  std::vector<Scalar> x(n);
  for (int step = 0; step < n; ++step) {
    const int i = unknown_at(step);
    x[i] = kernel.b[kernel.b_index ? kernel.b_index[i] : i];
    for (int earlier = 0; earlier < step; ++earlier) {
      const int j = unknown_at(earlier);
      x[i] -= a[kernel.transposed ? j * n + i : i * n + j] * x[j];
    }
    if (!lower) x[i] /= a[i * n + i];
  }
  for (int i = 0; i < n; ++i) kernel.x[kernel.x_index ? kernel.x_index[i] : i] = x[i];
}

int run_on_gpu(const FactorDense& kernel, const Gpu& gpu);
int run_on_gpu(const SolveDense& kernel, const Gpu& gpu);

}  // namespace cudamanaged
