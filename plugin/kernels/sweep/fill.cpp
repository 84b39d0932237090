#include "kernels/sweep/fill.hpp"

#include <algorithm>
#include <limits>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

void append(RearrangedCsr& matrix, Index column, std::int32_t value_index) {
  require(matrix.column.size() < std::numeric_limits<std::int32_t>::max(), Failure::out_of_memory,
          "The factor has too many nonzeros for one rank. Use less fill, or more ranks");
  matrix.column.push_back(column);
  matrix.value_index.push_back(value_index);
}

}  // namespace

RearrangedCsr add_fill(const RearrangedCsr& matrix, std::int32_t levels) {
  const std::int32_t size = matrix.columns;
  RearrangedCsr result{{size}};
  std::vector<std::int32_t> entry_level;
  std::vector<Index> upper_start(size);
  // The row at hand is a sorted list, linked by column, whose head and end are both `size`.
  std::vector<std::int32_t> next(size + std::size_t{1});
  std::vector<std::int32_t> level(size);
  std::vector<std::int32_t> value_index(size);

  for (std::int32_t row = 0; row < size; ++row) {
    std::int32_t last = size;
    for (Index k = matrix.row_start[row]; k < matrix.row_start[row + 1]; ++k) {
      last = next[last] = static_cast<std::int32_t>(matrix.column[k]);
      level[last] = 0;
      value_index[last] = matrix.value_index[k];
    }
    next[last] = size;

    for (std::int32_t pivot = next[size]; pivot < row; pivot = next[pivot]) {
      std::int32_t before = pivot;
      for (Index k = upper_start[pivot]; k < result.row_start[pivot + 1]; ++k) {
        const std::int32_t reached = level[pivot] + entry_level[k] + 1;
        if (reached > levels) continue;
        const auto column = static_cast<std::int32_t>(result.column[k]);
        while (next[before] < column) before = next[before];
        if (next[before] == column) {
          level[column] = std::min(level[column], reached);
        } else {
          next[column] = next[before];
          next[before] = column;
          level[column] = reached;
          value_index[column] = -1;
        }
      }
    }

    for (std::int32_t column = next[size]; column < size; column = next[column]) {
      append(result, column, value_index[column]);
      entry_level.push_back(level[column]);
      if (column == row) upper_start[row] = static_cast<Index>(result.column.size());
    }
    result.end_row();
  }
  return result;
}

RearrangedCsr fill_completely(const RearrangedCsr& matrix) {
  RearrangedCsr result{{matrix.columns}};
  for (std::int32_t row = 0; row < matrix.columns; ++row) {
    Index k = matrix.row_start[row];
    for (std::int32_t column = 0; column < matrix.columns; ++column) {
      const bool present = k < matrix.row_start[row + 1] && matrix.column[k] == column;
      append(result, column, present ? matrix.value_index[k++] : -1);
    }
    result.end_row();
  }
  return result;
}

}  // namespace cudamanaged
