#include "kernels/spmv.hpp"

namespace cudamanaged {

std::vector<Operand> SparseKernel::operands_with(std::vector<Operand> indices) const {
  indices.insert(indices.end(), {reading(product.values, entries), reading(value_index, entries),
                                 reading(product.x, columns), reading(product.base, rows), writing(product.y, rows)});
  signal.add_operands(indices);
  return indices;
}

std::vector<Operand> PatternProduct::operands() const {
  const std::size_t groups = (rows - 1) / PatternLayout::group_rows + 1;
  return operands_with({reading(row_pattern, rows), reading(group_start, groups + 1), reading(lengths, patterns),
                        reading(offsets, patterns * width)});
}

void run_serial(const PatternProduct& kernel) {
  std::int32_t entry = 0;
  for (std::int32_t row = 0; row < kernel.rows; ++row) {
    if (row % PatternLayout::group_rows == 0) entry = kernel.group_start[row / PatternLayout::group_rows];
    const int pattern = kernel.row_pattern[row];
    Scalar sum(0);
    for (int k = 0; k < kernel.lengths[pattern]; ++k) {
      sum += *kernel.value(entry++) * kernel.product.x[row + kernel.offsets[pattern * kernel.width + k]];
    }
    kernel.product.store(row, sum);
  }
  if (kernel.signal.words) kernel.signal.send(0);
}

template <class Column>
void run_serial(const TileProduct<Column>& kernel) {
  const auto sum_of = [&](const Tile& tile, int begin, int end) {
    Scalar sum(0);
    for (std::int32_t k = tile.first_entry + begin; k < tile.first_entry + end; ++k) {
      sum += *kernel.value(k) * kernel.product.x[tile.first_column + kernel.column[k]];
    }
    return sum;
  };
  for (std::size_t t = 0; t < kernel.tile_count; ++t) {
    const Tile& tile = kernel.tiles[t];
    int begin = 0;
    for (std::int32_t listed = tile.first_row; listed < tile.first_row + tile.rows; ++listed) {
      kernel.product.store(kernel.row_at(listed), sum_of(tile, begin, kernel.row_end[listed]));
      begin = kernel.row_end[listed];
    }
  }
  for (std::size_t s = 0; s < kernel.split_count; ++s) {
    const SplitRow& split = kernel.split_rows[s];
    Scalar sum(0);
    for (std::int32_t t = split.first_tile; t < split.first_tile + split.pieces; ++t) {
      sum += sum_of(kernel.tiles[t], 0, kernel.tiles[t].entries);
    }
    kernel.product.store(split.row, sum);
  }
  if (kernel.signal.words) kernel.signal.send(0);
}

template void run_serial(const TileProduct<std::uint16_t>&);
template void run_serial(const TileProduct<std::int32_t>&);

void multiply_transpose_serial(const Csr& csr, const Product& product) {
  for (std::int32_t column = 0; column < csr.columns; ++column) product.store(column, Scalar(0));
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    const Scalar x = product.sign * product.x[row];
    for (Index k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k)
      product.y[csr.column[k]] += product.values[k] * x;
  }
}

}  // namespace cudamanaged
