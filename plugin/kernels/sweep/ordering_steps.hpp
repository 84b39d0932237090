// ForEach bodies that put rows in an order.
#pragma once

#include <cstring>

#include "kernels/core/for_each.hpp"
#include "kernels/core/sort.hpp"
#include "kernels/sweep/chain.hpp"

namespace cudamanaged {

/// Gives 32-bit words one value.
struct SetWords : NoLoad {
  std::size_t size;
  std::uint32_t* words;
  std::uint32_t value;

  template <class T>
  static SetWords over(T* array, std::size_t count, std::uint32_t value) {
    return {{}, count * sizeof(T) / sizeof(value), reinterpret_cast<std::uint32_t*>(array), value};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, int) const { memcpy(words + i, &value, sizeof(value)); }
  std::vector<Operand> operands() const { return {writing(words, size)}; }
};

/// How far each of a few rows reaches from the diagonal.
struct SampleReach : NoLoad {
  std::size_t size;
  Triangle triangle;
  std::int32_t* reach;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    // Steps of the golden ratio spread evenly, and fall in with no grid's period.
    const std::uint32_t fraction = static_cast<std::uint32_t>(i + 1) * 2654435769U;
    const auto row = static_cast<std::int32_t>(std::uint64_t{fraction} * triangle.rows >> 32U);
    const std::int32_t begin = triangle.begin(row);
    const std::int32_t end = triangle.end(row);
    reach[i] = begin == end                   ? 0
               : triangle.half == Half::lower ? row - triangle.column[begin]
                                              : triangle.column[end - 1] - row;
  }
  std::vector<Operand> operands() const { return joined(triangle.operands(), {writing(reach, size)}); }
};

/// Lists the rows as a plain loop takes them. Keys each by its level or colour or, given a slab, by its slab and line.
struct KeyByDepth : NoLoad {
  std::size_t size;
  Half half;
  const ChainWord* words;
  std::size_t slab_rows;  ///< Zero for no slabs.
  int line_bits;
  Key* keys;
  std::int32_t* rows;

  CUDAMANAGED_INLINE void store(std::size_t step, int) const {
    const std::size_t row = half == Half::lower ? step : size - 1 - step;
    keys[step] = slab_rows == 0 ? Depth::level(words[row]) : step / slab_rows << line_bits | Depth::line(words[row]);
    rows[step] = static_cast<std::int32_t>(row);
  }
  std::vector<Operand> operands() const { return {reading(words, size), writing(keys, size), writing(rows, size)}; }
};

/// Lists the rows in the given order. Keys each by its tile, which is a run of `tile_rows` ranks.
struct KeyByTile : NoLoad {
  std::size_t size;
  const std::int32_t *order, *rank;
  std::int32_t tile_rows;
  Key* keys;
  std::int32_t* rows;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    rows[i] = order[i];
    keys[i] = rank[order[i]] / tile_rows;
  }
  std::vector<Operand> operands() const {
    return {reading(order, size), reading(rank, size), writing(keys, size), writing(rows, size)};
  }
};

struct Invert : NoLoad {
  std::size_t size;
  const std::int32_t* permutation;
  std::int32_t* inverse;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const { inverse[permutation[i]] = static_cast<std::int32_t>(i); }
  std::vector<Operand> operands() const { return {reading(permutation, size), writing(inverse, size)}; }
};

/// result[i] = outer[inner[i]], where a null `inner` stands for the given half's own order.
struct Compose : NoLoad {
  std::size_t size;
  const std::int32_t* outer;  ///< Null for the identity.
  std::size_t outer_size;
  const std::int32_t* inner;
  std::int32_t* result;
  Half half = Half::lower;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const std::int32_t at = inner ? inner[i] : static_cast<std::int32_t>(half == Half::lower ? i : size - 1 - i);
    result[i] = outer ? outer[at] : at;
  }
  std::vector<Operand> operands() const {
    return {reading(outer, outer_size), reading(inner, size), writing(result, size)};
  }
};

/// Keys each entry by its new row and column. With `mirrors` it has two keys: an entry of the upper triangle stands on
/// both sides, and the rest get the row after the last, which drops them.
struct KeyPermuted : NoLoad {
  std::size_t size;  ///< The keys.
  DeviceRows pattern;
  const std::int32_t *new_row, *new_column;  ///< Each is null for the identity.
  bool mirrors;
  int column_bits;
  Key* keys;
  std::int32_t* numbers;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto entry = static_cast<std::int32_t>(mirrors ? i / 2 : i);
    const std::int32_t old_row = DeviceRows::find(pattern.row_start, 0, pattern.rows, entry);
    const Key row = new_row ? new_row[old_row] : old_row;
    const Key column = new_column ? new_column[pattern.column[entry]] : pattern.column[entry];
    const bool is_image = mirrors && i % 2 == 1;
    const bool is_dropped = mirrors && (is_image ? column <= row : column < row);
    keys[i] = is_dropped ? Key(pattern.rows) << column_bits
              : is_image ? column << column_bits | row
                         : row << column_bits | column;
    numbers[i] = entry;
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {reading(new_row, pattern.rows), reading(new_column, pattern.rows),
                                       writing(keys, size), writing(numbers, size)});
  }
};

struct FindDiagonal : NoLoad {
  std::size_t size;
  DeviceRows pattern;
  std::int32_t* diagonal;
  std::uint32_t* missing;  ///< Set to 1 if a row has no diagonal entry.

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto row = static_cast<std::int32_t>(i);
    const std::int32_t begin = pattern.row_start[row];
    const std::int32_t end = pattern.row_start[row + 1];
    diagonal[row] = DeviceRows::find(pattern.column, begin, end, row);
    if (begin == end || pattern.column[diagonal[row]] != row) *missing = 1;
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {writing(diagonal, size), writing(missing, 1)});
  }
};

}  // namespace cudamanaged
