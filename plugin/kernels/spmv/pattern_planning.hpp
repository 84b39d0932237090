// The kernels that survey the rows of a pattern, and that find its few sets of column offsets.
#pragma once

#include "kernels/core/atomics.hpp"
#include "kernels/core/for_each.hpp"
#include "kernels/spmv/layouts.hpp"

namespace cudamanaged {

/// Adds each row to a survey that starts as zeros.
struct SurveyRows : NoLoad {
  std::size_t size;
  const std::int32_t* row_start;
  RowSurvey* survey;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    const std::int32_t length = row_start[row + 1] - row_start[row];
    if (length == 0) atomic_add(&survey->empty_rows, 1);
    atomic_max(&survey->longest_row, length);
    if (row + 1 == size) survey->last_row = length;
  }
  std::vector<Operand> operands() const { return {reading(row_start, size + 1), writing_exactly(survey, 1)}; }
};

/// A hash table of the distinct sets of offsets, which starts as zeros. Which slot a set gets can vary from run to run.
struct OffsetTable {
  static constexpr int slots = 4 * PatternLayout::max_patterns;

  unsigned long long keys[slots];
  std::int32_t rows_from_first[slots];  ///< From the first row that has the set to the end of the pattern.
  std::int32_t numbers[slots];
  std::int32_t distinct;
  std::int32_t collided;  ///< Two different sets had one key.

  /// Never zero.
  CUDAMANAGED_INLINE static unsigned long long key_of(const DeviceRows& pattern, std::int32_t row) {
    constexpr unsigned long long odd_multiplier = 0x9e3779b97f4a7c15;
    unsigned long long key = 1;
    for (std::int32_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k) {
      key = (key ^ static_cast<std::uint32_t>(pattern.column[k] - row)) * odd_multiplier + 1;
      key ^= key >> 29U;
    }
    return key | 1U;
  }
  CUDAMANAGED_INLINE static int slot_of(unsigned long long key, int probe) {
    return static_cast<int>(((key >> 32U) + probe) % slots);
  }
};

/// Enters each row's set in the table, until there are too many.
struct CollectOffsets : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  OffsetTable* table;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const volatile std::int32_t& distinct = table->distinct;
    if (distinct > PatternLayout::max_patterns) return;
    const auto row = static_cast<std::int32_t>(i);
    const unsigned long long key = OffsetTable::key_of(pattern, row);
    for (int probe = 0; probe < OffsetTable::slots; ++probe) {
      const int slot = OffsetTable::slot_of(key, probe);
      const unsigned long long before = atomic_claim(table->keys + slot, key);
      if (before == 0) atomic_add(&table->distinct, 1);
      if (before == 0 || before == key) return atomic_max(table->rows_from_first + slot, pattern.rows - row);
      if (distinct > PatternLayout::max_patterns) return;
    }
  }
  std::vector<Operand> operands() const { return joined(pattern.operands(), {scratch(table, 1)}); }
};

/// Numbers the set in each slot by the order of first appearance, and lists its offsets.
struct ListOffsets : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  OffsetTable* table;
  std::size_t patterns;
  int width;
  std::int32_t *lengths, *offsets;

  CUDAMANAGED_INLINE void store(std::size_t slot, int) const {
    if (table->keys[slot] == 0) return;
    const std::int32_t from_first = table->rows_from_first[slot];
    std::int32_t number = 0;
    for (const std::int32_t other : table->rows_from_first) number += other > from_first ? 1 : 0;
    table->numbers[slot] = number;
    const std::int32_t row = pattern.rows - from_first;
    const std::int32_t first = pattern.row_start[row];
    const std::int32_t length = lengths[number] = pattern.row_start[row + 1] - first;
    for (int k = 0; k < width; ++k) offsets[number * width + k] = k < length ? pattern.column[first + k] - row : 0;
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(),
                  {scratch(table, 1), writing(lengths, patterns), writing(offsets, patterns * width)});
  }
};

/// Gives each row the number of its set, and checks that the row really has that set.
struct NumberRows : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  OffsetTable* table;
  std::size_t patterns;
  int width;
  const std::int32_t *lengths, *offsets;
  std::uint8_t* row_pattern;
  std::int32_t* group_start;

  CUDAMANAGED_INLINE std::size_t groups() const { return (size - 1) / PatternLayout::group_rows + 1; }
  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto row = static_cast<std::int32_t>(i);
    const unsigned long long key = OffsetTable::key_of(pattern, row);
    int probe = 0;
    while (table->keys[OffsetTable::slot_of(key, probe)] != key) ++probe;
    const std::int32_t number = table->numbers[OffsetTable::slot_of(key, probe)];
    row_pattern[row] = static_cast<std::uint8_t>(number);

    const std::int32_t first = pattern.row_start[row];
    bool same = lengths[number] == pattern.row_start[row + 1] - first;
    for (int k = 0; same && k < lengths[number]; ++k)
      same = pattern.column[first + k] - row == offsets[number * width + k];
    if (!same) table->collided = 1;
    if (row % PatternLayout::group_rows == 0) group_start[row / PatternLayout::group_rows] = first;
    if (row == 0) group_start[groups()] = pattern.entries;
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(),
                  {scratch(table, 1), reading(lengths, patterns), reading(offsets, patterns * width),
                   writing(row_pattern, size), writing(group_start, groups() + 1)});
  }
};

}  // namespace cudamanaged
