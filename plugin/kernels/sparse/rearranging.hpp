// Patterns that are made of others' rows.
#pragma once

#include "kernels/sparse/keyed_entries.hpp"

namespace cudamanaged {

/// to = from + offset.
struct ShiftIndices : NoLoad {
  std::size_t size;
  const std::int32_t* from;
  std::int32_t offset;
  std::int32_t* to;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const { to[i] = from[i] + offset; }
  std::vector<Operand> operands() const { return {reading(from, size), writing(to, size)}; }
};

/// A first run puts the lengths of the chosen rows in `row_start`, and a second, which is given `column`, lists their
/// entries.
struct ListRows : NoLoad {
  std::size_t size;  ///< One more than the chosen rows.
  DeviceRows pattern;
  const std::int32_t* chosen;
  std::int32_t* row_start;
  std::size_t entries = 0;
  std::int32_t *column = nullptr, *value_index = nullptr;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const std::int32_t begin = i + 1 < size ? pattern.row_start[chosen[i]] : 0;
    const std::int32_t length = i + 1 < size ? pattern.row_start[chosen[i] + 1] - begin : 0;
    if (!column) row_start[i] = length;
    for (std::int32_t k = 0; column && k < length; ++k) {
      column[row_start[i] + k] = pattern.column[begin + k];
      value_index[row_start[i] + k] = begin + k;
    }
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {reading(chosen, size - 1), writing(row_start, size), writing(column, entries),
                                       writing(value_index, entries)});
  }
};

/// The place of each entry of a pattern in a larger one, which has it.
struct FindEntries : NoLoad {
  std::size_t size;
  DeviceRows part, whole;
  std::int32_t* place;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const std::int32_t row = DeviceRows::find(part.row_start, 0, part.rows, static_cast<std::int32_t>(i));
    place[i] = DeviceRows::find(whole.column, whole.row_start[row], whole.row_start[row + 1], part.column[i]);
  }
  std::vector<Operand> operands() const {
    return joined(joined(part.operands(), whole.operands()), {writing(place, size)});
  }
};

/// Keys a list of rows, of which the negative ones are dropped.
struct KeyRows : NoLoad {
  std::size_t size;
  const std::int32_t* row;
  std::size_t rows;
  Key* keys;
  std::int32_t* numbers;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    keys[i] = static_cast<Key>(row[i] < 0 ? rows : static_cast<std::size_t>(row[i]))
              << 1U;  // A single column takes a bit.
    numbers[i] = static_cast<std::int32_t>(i);
  }
  std::vector<Operand> operands() const { return {reading(row, size), writing(keys, size), writing(numbers, size)}; }
};

RearrangedPattern select_rows(const DevicePtr& device, const DeviceRows& pattern, const std::int32_t* chosen,
                              std::size_t count);
/// The patterns one after another along the diagonal. Their values follow each other.
DeviceCsr along_diagonal(const DevicePtr& device, const std::vector<DeviceCsr>& blocks);
/// For each of so many rows, the places in the list that name it.
CooMap places_by_row(const DevicePtr& device, const std::int32_t* list, std::size_t count, std::size_t rows);

}  // namespace cudamanaged
