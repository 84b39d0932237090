// The kernels that add one level of fill to a pattern. An entry (i, j) has the level 1 + level(i, k) + level(k, j), for
// the best pivot k before i and j (Saad, Iterative Methods for Sparse Linear Systems, section 10.3.3).
//
// So the next pattern is a product. Its right factor has the *sources*: for each level so far, the rows' upper parts up
// to that level, and then the whole rows. Its left factor links each entry to the source that it brings in.
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/sparse/device_csr.hpp"

namespace cudamanaged {

struct LevelledRows {
  DeviceRows pattern;
  const std::uint8_t* levels;  ///< Null if all are zero.
  int next_level;

  CUDAMANAGED_INLINE int level(std::int32_t entry) const { return levels ? levels[entry] : 0; }
  std::vector<Operand> operands() const { return joined(pattern.operands(), {reading(levels, pattern.entries)}); }
};

/// A first run puts the sources' lengths in `row_start`, and a second, which is given `column`, lists them.
struct ListSources : NoLoad {
  std::size_t size;  ///< One more than the sources.
  LevelledRows rows;
  std::int32_t* row_start;
  std::size_t entries = 0;
  std::int32_t* column = nullptr;

  CUDAMANAGED_INLINE void store(std::size_t source, int) const {
    const DeviceRows& pattern = rows.pattern;
    const auto row = static_cast<std::int32_t>(source % pattern.rows);
    const auto most_level = static_cast<int>(source / pattern.rows);
    std::int32_t count = 0;
    for (std::int32_t k = pattern.row_start[row]; source + 1 < size && k < pattern.row_start[row + 1]; ++k) {
      if (most_level < rows.next_level && (pattern.column[k] <= row || rows.level(k) > most_level)) continue;
      if (column) column[row_start[source] + count] = pattern.column[k];
      ++count;
    }
    if (!column) row_start[source] = count;
  }
  std::vector<Operand> operands() const {
    return joined(rows.operands(), {writing(row_start, size), writing(column, entries)});
  }
};

struct LinkToSources : NoLoad {
  std::size_t size;
  LevelledRows rows;
  std::int32_t* links;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const DeviceRows& pattern = rows.pattern;
    const auto row = static_cast<std::int32_t>(i);
    const std::int32_t empty_source = pattern.rows - 1;  // The last row has no upper part.
    for (std::int32_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k) {
      const std::int32_t pivot = pattern.column[k];
      const int group = pivot == row ? rows.next_level : rows.next_level - 1 - rows.level(k);
      links[k] = pivot > row ? empty_source : group * pattern.rows + pivot;
    }
  }
  std::vector<Operand> operands() const { return joined(rows.operands(), {writing(links, rows.pattern.entries)}); }
};

/// Gives the old entries their levels and values in the new pattern, and the others the next level and no value.
struct InheritEntries : NoLoad {
  std::size_t size;
  LevelledRows old;
  const std::int32_t* old_value_index;  ///< Null if the values are in order.
  DeviceRows filled;
  std::uint8_t* levels;
  std::int32_t* value_index;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    std::int32_t next = old.pattern.row_start[row];
    for (std::int32_t k = filled.row_start[row]; k < filled.row_start[row + 1]; ++k) {
      const bool is_old = next < old.pattern.row_start[row + 1] && old.pattern.column[next] == filled.column[k];
      levels[k] = static_cast<std::uint8_t>(is_old ? old.level(next) : old.next_level);
      value_index[k] = !is_old ? -1 : old_value_index ? old_value_index[next] : next;
      next += is_old ? 1 : 0;
    }
  }
  std::vector<Operand> operands() const {
    return joined(joined(old.operands(), filled.operands()),
                  {reading(old_value_index, old.pattern.entries), writing(levels, filled.entries),
                   writing(value_index, filled.entries)});
  }
};

}  // namespace cudamanaged
