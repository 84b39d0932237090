#include "kernels/sweep/elimination.hpp"

namespace cudamanaged {

void eliminate_serial(const LuArrays& lu, const PivotBoost& boost) {
  const auto& [pattern, values] = lu;
  const std::int32_t* const diagonal = pattern.diagonal;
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
    values[diagonal[row]] = boost(values[diagonal[row]]);
  }
}

}  // namespace cudamanaged
