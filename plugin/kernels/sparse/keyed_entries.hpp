// Finds a sparsity pattern on the device, by sorting its entries. A key is a row followed by the bits of a column.
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/core/sort.hpp"
#include "kernels/sparse/device_csr.hpp"

namespace cudamanaged {

/// The rows and columns of a pattern, among those of a larger one.
struct IndexRanges {
  Index first_row, rows;
  Index first_column, columns;
};

/// Keys and numbers a list of coordinates. Those outside the ranges get the row after the last.
struct KeyCoordinates : NoLoad {
  std::size_t size;
  const Index *row, *column;  ///< Null columns are all zero.
  IndexRanges ranges;
  int column_bits;
  Key* keys;
  std::int32_t* numbers;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    // Unsigned, so that what lies before a range wraps round to lie after it.
    const Key r = static_cast<Key>(row[i]) - static_cast<Key>(ranges.first_row);
    const Key c = column ? static_cast<Key>(column[i]) - static_cast<Key>(ranges.first_column) : 0;
    const bool inside = r < static_cast<Key>(ranges.rows) && c < static_cast<Key>(ranges.columns);
    keys[i] = inside ? r << column_bits | c : static_cast<Key>(ranges.rows) << column_bits;
    numbers[i] = static_cast<std::int32_t>(i);
  }
  std::vector<Operand> operands() const {
    return {reading(row, size), reading(column, size), writing(keys, size), writing(numbers, size)};
  }
};

/// Keys the entries of a pattern as those of its transpose, and numbers them.
struct KeyTransposed : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  int column_bits;
  Key* keys;
  std::int32_t* numbers;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto entry = static_cast<std::int32_t>(i);
    const std::int32_t row = DeviceRows::find(pattern.row_start, 0, pattern.rows, entry);
    keys[i] = static_cast<Key>(pattern.column[i]) << column_bits | row;
    numbers[i] = entry;
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {writing(keys, size), writing(numbers, size)});
  }
};

/// From sorted keys, the start of each row and the end of the last, counted from `before`.
struct FindRowStarts : NoLoad {
  std::size_t size;  ///< One more than the rows.
  const Key* keys;
  std::size_t entries;
  int column_bits;
  std::int32_t before;
  std::int32_t* row_start;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    std::size_t begin = 0;
    for (std::size_t end = entries; begin < end;) {
      const std::size_t middle = (begin + end) / 2;
      if (keys[middle] >> column_bits < i) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    row_start[i] = before + static_cast<std::int32_t>(begin);
  }
  std::vector<Operand> operands() const { return {reading(keys, entries), writing(row_start, size)}; }
};

struct TakeColumns : NoLoad {
  std::size_t size;
  const Key* keys;
  int column_bits;
  std::int32_t* column;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    column[i] = static_cast<std::int32_t>(keys[i] & ((Key{1} << column_bits) - 1));
  }
  std::vector<Operand> operands() const { return {reading(keys, size), writing(column, size)}; }
};

/// Where `from` has run out, `rest` is copied.
struct CopyIndices : NoLoad {
  std::size_t size;
  const std::int32_t* from;
  std::size_t available;
  std::int32_t rest;
  std::int32_t* to;
  std::int32_t* out_of_place = nullptr;  ///< Null, or set to 1 unless the indices are 0, 1, 2 and so on.

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    to[i] = i < available ? from[i] : rest;
    if (out_of_place && static_cast<std::size_t>(to[i]) != i) *out_of_place = 1;
  }
  std::vector<Operand> operands() const {
    return {reading(from, available), writing(to, size), writing(out_of_place, 1)};
  }
};

/// Entries in any order, with duplicates, each with the number of its value. Keys beyond the rows are dropped.
struct KeyedEntries {
  Index rows;
  Index columns;
  Array<Key> keys;
  Array<std::int32_t> numbers;
};

/// Where the values of an array come from, as Assemble takes it.
struct CooMap {
  std::size_t size = 0;
  std::size_t sources = 0;
  Array<std::int32_t> first, source;
};

struct MappedPattern {
  DeviceCsr pattern;
  CooMap map;
};

/// Each distinct key becomes an entry. Duplicates keep their order.
MappedPattern sort_into_pattern(const DevicePtr& device, KeyedEntries entries);
/// Each row is one value, whether or not it has entries.
CooMap sort_into_rows(const DevicePtr& device, KeyedEntries entries);

/// A pattern whose values are those of another, in another order.
struct RearrangedPattern {
  DeviceCsr pattern;
  Array<std::int32_t> value_index;  ///< Where each entry's value is in the original.
};

RearrangedPattern transpose(const DevicePtr& device, const DeviceRows& pattern);

}  // namespace cudamanaged
