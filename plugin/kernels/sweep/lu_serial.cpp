#include <algorithm>

#include "kernels/sweep/lu.hpp"

namespace cudamanaged {

void run_serial(const FactorLu& kernel) {
  const auto& [pattern, diagonal, values] = kernel.lu;
  std::vector<std::int32_t> entry_in_row(pattern.rows, -1);
  for (std::int32_t row = 0; row < pattern.rows; ++row) {
    const std::int32_t begin = pattern.row_start[row];
    for (std::int32_t k = begin; k < pattern.row_start[row + 1]; ++k) entry_in_row[pattern.column[k]] = k;
    for (std::int32_t k = begin; k < diagonal[row]; ++k) {
      const std::int32_t pivot = pattern.column[k];
      values[k] /= values[diagonal[pivot]];
      for (std::int32_t l = diagonal[pivot] + 1; l < pattern.row_start[pivot + 1]; ++l) {
        const std::int32_t target = entry_in_row[pattern.column[l]];
        if (target >= begin) values[target] -= values[k] * values[l];
      }
    }
    values[diagonal[row]] = kernel.boost(values[diagonal[row]]);
  }
}

void run_serial(const SolveTriangle& kernel) {
  const auto& [pattern, diagonal, values] = kernel.lu;
  const bool lower = kernel.triangle == Triangle::lower;
  Scalar* const x = kernel.x;
  std::copy_n(kernel.b, pattern.rows, x);
  for (std::int32_t step = 0; step < pattern.rows; ++step) {
    const std::int32_t row = lower != kernel.transposed ? step : pattern.rows - 1 - step;
    const std::int32_t begin = lower ? pattern.row_start[row] : diagonal[row] + 1;
    const std::int32_t end = lower ? diagonal[row] : pattern.row_start[row + 1];
    for (std::int32_t k = begin; k < end && !kernel.transposed; ++k) x[row] -= values[k] * x[pattern.column[k]];
    if (!lower) x[row] /= values[diagonal[row]];
    for (std::int32_t k = begin; k < end && kernel.transposed; ++k) x[pattern.column[k]] -= values[k] * x[row];
  }
}

}  // namespace cudamanaged
