#include "kernels/sparse/compress.hpp"

namespace cudamanaged {

std::vector<Operand> Compress::operands() const {
  const std::size_t extent = rows > 0 && columns > 0 ? (rows - 1) * row_stride + (columns - 1) * column_stride + 1 : 0;
  return {reading(dense, extent),
          scratch(marked, words() + 1),
          scratch(aside, capacity),
          scratch(marks_before, words() + 1),
          scratch(workspace, workspace_bytes()),
          writing(row_start, rows + std::size_t{1}),
          writing(column, capacity),
          writing(values, capacity)};
}

void run_serial(const Compress& kernel) {
  Index count = 0;
  for (std::uint32_t row = 0; row < kernel.rows; ++row) {
    kernel.row_start[row] = count;
    for (std::uint32_t j = 0; j < kernel.columns; ++j) {
      if (!kernel.keeps(kernel.at(row, j))) continue;
      if (count < kernel.capacity) {
        kernel.column[count] = static_cast<Index>(j);
        kernel.values[count] = kernel.at(row, j);
      }
      if (count < Compress::most_entries) ++count;
    }
  }
  kernel.row_start[kernel.rows] = count;
}

}  // namespace cudamanaged
