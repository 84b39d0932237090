// A sparse matrix times several vectors, in one pass over the matrix.
#pragma once

#include "kernels/sparse/scalar_rows.hpp"
#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

/// A matrix as that product takes it. Where rows repeat a few sets of offsets, those stand in for the column indices.
struct RowsForColumns {
  ValueRows pattern;
  const Scalar* values;
  const std::uint8_t* row_pattern = nullptr;
  const std::int32_t* offsets = nullptr;
  std::size_t offset_count = 0;
  int width = 0;

  /// The column of a row's value, which is at `place` and is the row's `number`-th.
  CUDAMANAGED_INLINE std::int32_t column_of(std::uint32_t row, std::uint32_t number, std::uint32_t place) const {
    return offsets ? static_cast<std::int32_t>(row) + offsets[row_pattern[row] * width + number]
                   : pattern.column_of(place);
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {reading(values, pattern.values()), reading(row_pattern, pattern.rows()),
                                       reading(offsets, offset_count)});
  }
};

/// Hands the rows of each column's product to a step. A step with sums needs its States on the device. Each set of
/// columns spans fewer than 2^31 entries.
template <class Step>
struct ColumnsProduct : Steered<Step> {
  RowsForColumns matrix;

  std::vector<Operand> operands() const {
    constexpr std::size_t room = Mailbox::max_blocks * Mailbox::max_partial_bytes / sizeof(Scalar);
    return joined(
        joined(Steered<Step>::operands(), matrix.operands()),
        {reading(this->columns.x, this->columns.x_stride * (this->columns.count - 1) + matrix.pattern.columns()),
         scratch(this->partial_sums, room)});
  }
};

template <class Step>
void run_serial(const ColumnsProduct<Step>& kernel) {
  const RowsForColumns& a = kernel.matrix;
  for (int column = 0; column < kernel.columns.count; ++column) {
    const Scalar* const x = kernel.columns.x + kernel.columns.x_stride * column;
    const std::size_t origin = kernel.columns.y_stride * column;
    const auto rows = [&](const auto& coefficients, auto& sums) {
      for (std::uint32_t row = 0; row < kernel.step.size; ++row) {
        Scalar sum(0);
        for (std::uint32_t k = a.pattern.begin(row), number = 0, end = a.pattern.end(row); k < end;
             k += a.pattern.block)
          sum += a.values[k] * x[a.column_of(row, number++, k)];
        kernel.step.store(origin + row, sum, kernel.step.load(origin + row, coefficients), coefficients, sums);
      }
    };
    kernel.run_serial(rows, column);
  }
}

template <class Step>
int run_on_gpu(const ColumnsProduct<Step>& kernel, const Gpu& gpu);

}  // namespace cudamanaged
