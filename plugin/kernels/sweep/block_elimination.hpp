#pragma once

#include "kernels/core/launch.hpp"
#include "kernels/sweep/triangle.hpp"
#include "kernels/sweep/turns.hpp"

namespace cudamanaged {

/// Factors a matrix of square blocks in place, as (D + L) D^-1 (D + U), and drops what falls outside the pattern. A
/// block of D that is singular becomes zero.
struct EliminateBlocks {
  static constexpr std::int32_t max_block = 32;  ///< A warp keeps two blocks in shared memory.

  SquareRows pattern;
  std::int32_t block;
  Scalar* values;
  Scalar* inverses;  ///< Of D.
  const std::int32_t* by_level;
  EliminationProgress progress;

  CUDAMANAGED_INLINE std::size_t area() const { return static_cast<std::size_t>(block) * block; }
  std::vector<Operand> operands() const {
    return joined(joined(pattern.operands(), progress.operands(pattern.rows)),
                  {writing(values, area() * pattern.entries), scratch(inverses, area() * pattern.rows),
                   reading(by_level, pattern.rows)});
  }
};

void run_serial(const EliminateBlocks& kernel);
int run_on_gpu(const EliminateBlocks& kernel, const Gpu& gpu);

}  // namespace cudamanaged
