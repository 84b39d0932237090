#include "kernels/sweep/block_elimination.hpp"

#include <algorithm>

#include "kernels/dense/dense_product.hpp"
#include "kernels/dense/inverse.hpp"

namespace cudamanaged {

void run_serial(const EliminateBlocks& kernel) {
  const SquareRows& pattern = kernel.pattern;
  const auto n = static_cast<std::size_t>(kernel.block);
  const auto block_at = [&](Scalar* blocks, std::size_t k) { return Panel{{n, n, n}, blocks + k * kernel.area()}; };
  std::vector<Scalar> room(kernel.area());
  const Panel multiplier = block_at(room.data(), 0);
  std::vector<std::int32_t> pivots(n);
  std::vector<std::int32_t> entry_in_row(pattern.rows, -1);
  for (std::int32_t row = 0; row < pattern.rows; ++row) {
    const std::int32_t begin = pattern.row_start[row];
    for (std::int32_t k = begin; k < pattern.row_start[row + 1]; ++k) entry_in_row[pattern.column[k]] = k;
    for (std::int32_t k = begin; k < pattern.diagonal[row]; ++k) {
      const std::int32_t earlier = pattern.column[k];
      run_serial(DenseProduct{block_at(kernel.values, k), Flip::none, block_at(kernel.inverses, earlier), Flip::none,
                              multiplier});
      for (std::int32_t l = pattern.diagonal[earlier] + 1; l < pattern.row_start[earlier + 1]; ++l) {
        const std::int32_t target = entry_in_row[pattern.column[l]];
        if (target < begin) continue;
        run_serial(DenseProduct{multiplier, Flip::none, block_at(kernel.values, l), Flip::none,
                                block_at(kernel.values, target), -1, 1});
      }
    }
    Scalar* const diagonal = block_at(kernel.values, pattern.diagonal[row]).at;
    Scalar* const inverse = block_at(kernel.inverses, row).at;
    std::copy_n(diagonal, kernel.area(), inverse);
    if (!invert(Alone{}, inverse, kernel.block, pivots.data())) std::fill_n(diagonal, kernel.area(), Scalar(0));
  }
}

}  // namespace cudamanaged
