#include "kernels/sweep/fill.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "kernels/core/prefix_sums.hpp"
#include "kernels/sparse/matrix_product.hpp"
#include "kernels/sweep/fill_steps.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "matrix indices";

void append(RearrangedCsr& matrix, Index column, std::int32_t value_index) {
  require(matrix.column.size() < std::numeric_limits<std::int32_t>::max(), Failure::out_of_memory,
          "The factor has too many nonzeros for one rank. Use less fill, or more ranks");
  matrix.column.push_back(column);
  matrix.value_index.push_back(value_index);
}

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

/// The pattern of a complete factorisation. A row is a set of bits, which takes in each pivot's row a word at a time.
RearrangedCsr add_all_fill(const RearrangedCsr& matrix) {
  using Word = std::uint64_t;
  constexpr std::int32_t bits = 64;
  const std::int32_t size = matrix.columns;
  RearrangedCsr result{{size}};
  std::vector<std::vector<Word>> upper_parts(size);  // From the word of the diagonal to the last that has an entry.
  std::vector<Word> words((size - 1) / bits + 1);
  for (std::int32_t row = 0; row < size; ++row) {
    for (Index k = matrix.row_start[row]; k < matrix.row_start[row + 1]; ++k)
      words[matrix.column[k] / bits] |= Word{1} << matrix.column[k] % bits;
    std::vector<Word>& upper = upper_parts[row];
    Index next = matrix.row_start[row];
    for (std::int32_t word = 0; word < static_cast<std::int32_t>(words.size()); ++word) {
      while (words[word] != 0) {
        const std::int32_t column = word * bits + __builtin_ctzll(words[word]);
        words[word] &= words[word] - 1;
        const bool is_given = next < matrix.row_start[row + 1] && matrix.column[next] == column;
        append(result, column, is_given ? matrix.value_index[next++] : -1);
        if (column < row) {
          const std::vector<Word>& more = upper_parts[column];
          std::transform(more.begin(), more.end(), words.begin() + word, words.begin() + word, std::bit_or());
        } else if (column > row) {
          upper.resize(word - row / bits + 1);
          upper.back() |= Word{1} << column % bits;
        }
      }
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

SquarePattern filled_on_host(const DevicePtr& device, const SquarePattern& pattern,
                             std::optional<std::int32_t> levels) {
  constexpr std::int32_t most_rows_for_bits = 1 << 14;  // The time and the memory grow with the square.
  RearrangedCsr plain{pattern.indices().download()};
  plain.value_index.resize(plain.column.size());
  std::iota(plain.value_index.begin(), plain.value_index.end(), 0);
  pattern.value_index().download(plain.value_index.data(), pattern.value_index().size(), reason);
  const RearrangedCsr filled = !levels ? fill_completely(plain)
                               : *levels >= plain.columns && plain.columns <= most_rows_for_bits
                                   ? add_all_fill(plain)
                                   : add_fill(plain, *levels);
  return SquarePattern::of(device, {device, filled.view()}, {device, filled.value_index, reason}).value();
}

DeviceCsr next_pattern(const DevicePtr& device, const LevelledRows& rows) {
  Queue& queue = device->queue;
  const DeviceRows& pattern = rows.pattern;
  const std::int32_t sources = (rows.next_level + 1) * pattern.rows;
  const Array<std::int32_t> source_start(device, MemoryKind::device, sources + std::size_t{1});
  ListSources list{{}, source_start.size(), rows, source_start.data()};
  launch_for_each(queue, list);
  launch_prefix_sums(*device, source_start.data(), source_start.size());
  const std::int32_t entries = read_back(queue, source_start.data() + sources, reason);
  const Array<std::int32_t> source_columns(device, MemoryKind::device, entries);
  list.entries = source_columns.size();
  list.column = source_columns.data();
  launch_for_each(queue, list);
  const Array<std::int32_t> links(device, MemoryKind::device, pattern.entries);
  launch_for_each(queue, LinkToSources{{}, static_cast<std::size_t>(pattern.rows), rows, links.data()});
  return product_pattern(device, {pattern.rows, sources, pattern.entries, pattern.row_start, links.data()},
                         {sources, pattern.columns, entries, source_start.data(), source_columns.data()});
}

}  // namespace

// The device makes a product for each level, and the host one pass for all of them.
SquarePattern with_fill(const DevicePtr& device, SquarePattern pattern, std::optional<std::int32_t> levels) {
  constexpr int most_levels_on_device = 4;
  if (!levels || *levels > most_levels_on_device || device->platform.platform_class == Platform::Class::host)
    return filled_on_host(device, pattern, levels);
  Array<std::uint8_t> entry_levels;
  for (int level = 1; level <= *levels; ++level) {
    const LevelledRows rows{pattern.indices().view(), entry_levels.data(), level};
    require((level + std::int64_t{1}) * rows.pattern.entries <= std::numeric_limits<std::int32_t>::max(),
            Failure::out_of_memory, "The factor has too many nonzeros for one rank. Use less fill, or more ranks");
    DeviceCsr filled = next_pattern(device, rows);
    Array<std::uint8_t> new_levels(device, MemoryKind::device, filled.view().entries);
    Array<std::int32_t> value_index(device, MemoryKind::device, new_levels.size());
    launch_for_each(device->queue, InheritEntries{{},
                                                  static_cast<std::size_t>(rows.pattern.rows),
                                                  rows,
                                                  pattern.value_index().data(),
                                                  filled.view(),
                                                  new_levels.data(),
                                                  value_index.data()});
    entry_levels = std::move(new_levels);
    pattern = SquarePattern::of(device, std::move(filled), std::move(value_index)).value();
  }
  return pattern;
}

}  // namespace cudamanaged
