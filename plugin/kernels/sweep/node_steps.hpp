// The kernels that let a factorisation by single rows be solved by nodes.
#pragma once

#include "kernels/sweep/elimination.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {

/// Counts the rows that keep a pattern from being one of full square blocks of this size.
struct RowsOutOfBlocks : reduction::Summing<Real, 1> {
  std::size_t size;
  DeviceRows pattern;
  std::int32_t block;

  CUDAMANAGED_INLINE Real term(std::size_t row, int) const {
    const std::int32_t* const first = pattern.row_start + row / block * block;
    const std::int32_t length = pattern.row_start[row + 1] - pattern.row_start[row];
    if (length % block != 0 || length != first[1] - first[0]) return 1;
    const std::int32_t* const own = pattern.column + pattern.row_start[row];
    for (std::int32_t k = 0; k < length; k += block) {
      if (own[k] % block != 0 || own[k] != pattern.column[first[0] + k] || own[k + block - 1] != own[k] + block - 1)
        return 1;
    }
    return 0;
  }
  std::vector<Operand> operands() const { return pattern.operands(); }
};

/// Writes L U as (D + L') D^-1 (D + U'), where D has the products of the two factors' diagonal blocks. So L' is L times
/// the blocks of U, and U' is the blocks of L times U.
struct RegroupFactors : NoLoad {
  static constexpr int team = 8;

  std::size_t size;
  LuArrays lu;
  std::int32_t block;
  Scalar* regrouped;

  CUDAMANAGED_INLINE void store(std::size_t thread, int) const {
    const SquareRows& pattern = lu.pattern;
    const auto row = static_cast<std::int32_t>(thread / team);
    const std::int32_t length = pattern.row_start[row + 1] - pattern.row_start[row];
    for (auto k = pattern.row_start[row] + static_cast<std::int32_t>(thread % team); k < pattern.row_start[row + 1];
         k += team) {
      const std::int32_t column = pattern.column[k];
      const std::int32_t last = column < row ? column : row;
      Scalar sum(0);
      for (std::int32_t inner = last / block * block; inner <= last; ++inner) {
        const std::int32_t in_lower = column < row ? k - (column - inner) : pattern.diagonal[row] - (row - inner);
        const std::int32_t in_upper =
            column < row ? pattern.diagonal[inner] + (column - inner) : k - (row - inner) * length;
        sum += (inner == row ? Scalar(1) : lu.values[in_lower]) * lu.values[in_upper];
      }
      regrouped[k] = sum;
    }
  }
  std::vector<Operand> operands() const {
    return joined(lu.pattern.operands(),
                  {reading(lu.values, lu.pattern.entries), writing(regrouped, lu.pattern.entries)});
  }
};

}  // namespace cudamanaged
