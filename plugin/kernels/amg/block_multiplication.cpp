#include "kernels/amg/block_multiplication.hpp"

namespace cudamanaged {

void run_serial(const MultiplyByBlocks& kernel) {
  const BlockRows& b = kernel.b;
  const BlockRows& c = kernel.c;
  std::vector<Scalar> sums;
  for (std::int32_t node = kernel.c_range.first; node < kernel.c_range.end; ++node) {
    const std::int32_t begin = c.nodes.row_start[node];
    const std::int32_t stride = c.stride(node);
    sums.assign(static_cast<std::size_t>(stride) * c.height, 0);
    const std::int32_t last = kernel.first_block_from(node, kernel.b_range.end);
    for (std::int32_t k = kernel.first_block_from(node, kernel.b_range.first); k < last; ++k) {
      const std::int32_t inner = kernel.a.rows.nodes.column[k];
      const auto [first, down, across] = kernel.a.block_at(node, k);
      for (std::int32_t l = b.nodes.row_start[inner]; l < b.nodes.row_start[inner + 1]; ++l) {
        const std::int32_t place = (c.find(node, b.nodes.column[l]) - begin) * c.width;
        for (int entry = 0; entry < b.height * b.width; ++entry) {
          const int term = entry / b.width;
          const int within = entry % b.width;
          const Scalar right =
              kernel.b_values[b.place(inner, l) + term * b.stride(inner) + within - kernel.b_range.first_value];
          const Scalar factor = kernel.signs && kernel.signs[inner * b.height + term] < 0 ? -right : right;
          for (int row = 0; row < c.height; ++row)
            sums[row * stride + place + within] += kernel.a.values[first + row * down + term * across] * factor;
        }
      }
    }
    for (std::int32_t k = 0; k < stride; ++k) kernel.finish(node, begin + k / c.width, k % c.width, &sums[k], stride);
  }
}

}  // namespace cudamanaged
