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

RearrangedCsr permute(const Csr& csr, const std::vector<std::int32_t>& row_of,
                      const std::vector<std::int32_t>& column_to) {
  RearrangedCsr result{{csr.columns}};
  result.column.reserve(csr.entries());
  result.value_index.reserve(csr.entries());
  std::vector<std::pair<std::int32_t, std::int32_t>> entries;
  for (const std::int32_t row : row_of) {
    entries.clear();
    for (Index k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k)
      entries.emplace_back(column_to[csr.column[k]], k);
    std::sort(entries.begin(), entries.end());
    for (const auto& [column, value_index] : entries) append(result, column, value_index);
    result.end_row();
  }
  return result;
}

RearrangedCsr mirror_upper_triangle(const RearrangedCsr& matrix) {
  const RearrangedCsr flipped = transpose(matrix.view());
  RearrangedCsr result{{matrix.columns}};
  for (std::int32_t row = 0; row < matrix.columns; ++row) {
    for (Index k = flipped.row_start[row]; k < flipped.row_start[row + 1] && flipped.column[k] < row; ++k) {
      append(result, flipped.column[k], matrix.value_index[flipped.value_index[k]]);
    }
    for (Index k = matrix.row_start[row]; k < matrix.row_start[row + 1]; ++k) {
      if (matrix.column[k] >= row) append(result, matrix.column[k], matrix.value_index[k]);
    }
    result.end_row();
  }
  return result;
}

RearrangedCsr add_fill(RearrangedCsr matrix, std::int32_t levels) {
  if (levels == 0) return matrix;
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
