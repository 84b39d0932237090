// The product of two sparse matrices on one device: its pattern once, its values as often as needed.
#pragma once

#include "kernels/core/atomics.hpp"
#include "kernels/sparse/keyed_entries.hpp"

namespace cudamanaged {

/// The number of terms in each row of A B, or -1 if they are too many to count.
struct CountProductTerms : NoLoad {
  std::size_t size;
  DeviceRows a, b;
  std::int32_t* terms;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    std::int64_t count = 0;
    for (std::int32_t k = a.row_start[i]; k < a.row_start[i + 1]; ++k)
      count += b.row_start[a.column[k] + 1] - b.row_start[a.column[k]];
    terms[i] = count <= INT32_MAX ? static_cast<std::int32_t>(count) : -1;
  }
  std::vector<Operand> operands() const { return joined(joined(a.operands(), b.operands()), {writing(terms, size)}); }
};

/// Lists, for some rows of A B, the (row, column) of every term. A team shares each row of B.
struct ListProductTerms : NoLoad {
  static constexpr int team = 32;

  std::size_t size;  ///< The rows, times the team.
  std::int32_t first_row;
  DeviceRows a, b;
  const std::int32_t* first_term;  ///< By row, from first_row.
  std::size_t terms;
  int column_bits;
  Key* keys;

  CUDAMANAGED_INLINE void store(std::size_t thread, int) const {
    const std::size_t i = thread / team;
    Key* key = keys + first_term[i];
    for (std::int32_t k = a.row_start[first_row + i]; k < a.row_start[first_row + i + 1]; ++k) {
      const std::int32_t begin = b.row_start[a.column[k]];
      const std::int32_t length = b.row_start[a.column[k] + 1] - begin;
      for (auto l = static_cast<std::int32_t>(thread % team); l < length; l += team)
        key[l] = Key{i} << column_bits | b.column[begin + l];
      key += length;
    }
  }
  std::vector<Operand> operands() const {
    return joined(joined(a.operands(), b.operands()), {reading(first_term, size / team), writing(keys, terms)});
  }
};

/// Collects the columns of each row of A B in a hash table in shared memory. It counts them into `row_start`, and lists
/// them in order at a place in `listed` that it notes, as far as there is room.
struct CollectColumns {
  /// The columns that a row can have, for each of its threads.
  static constexpr int columns_a_thread = 8;
  static constexpr int most_threads = 256;
  /// With no more columns than this, a row that has the most threads marks them in a bitmap, and has no limit.
  static constexpr std::int32_t most_marked_columns = 1 << 18;

  /// The classes of lengths that a sample counts: class c has the rows of over `32 << c` columns.
  static constexpr int classes = 4;
  /// A row of A with more entries than this for each thread would keep its block waiting, and so overflows too.
  static constexpr int most_entries_a_thread = 64;

  struct Totals {
    unsigned long long entries;
    std::int32_t overflowed;  ///< The rows that had too many columns.
    std::int32_t longer[classes];
  };

  DeviceRows a, b;
  const std::uint8_t* mask;  ///< Null, or odd for the entries of A that count.
  int row_threads;           ///< A power of two. Zero, for a twin alone, sets no limit.
  std::int32_t* row_start;
  Totals* totals;                           ///< The kernel adds to them.
  std::int32_t* places;                     ///< For each row. Which rows come first differs from run to run.
  std::size_t size = 0;                     ///< The rows that are taken.
  const std::int32_t* chosen = nullptr;     ///< Those rows. If null, they are evenly spaced.
  std::int32_t* overflowed_rows = nullptr;  ///< Null for a sample, which only fills the totals.
  std::int32_t* listed = nullptr;
  std::size_t room = 0;

  CUDAMANAGED_INLINE std::int32_t row_at(std::size_t i) const {
    if (chosen) return chosen[i];
    return static_cast<std::int32_t>(size == static_cast<std::size_t>(a.rows) ? i : i * a.rows / size);
  }
  CUDAMANAGED_INLINE bool marks() const { return row_threads == most_threads && b.columns <= most_marked_columns; }
  CUDAMANAGED_INLINE bool is_too_long(std::int32_t row) const {
    return row_threads < most_threads && a.row_start[row + 1] - a.row_start[row] > most_entries_a_thread * row_threads;
  }
  /// One thread calls it for each row.
  CUDAMANAGED_INLINE void note_row(std::int32_t row, std::int32_t count, bool overflows) const {
    row_start[row] = count;
    if (row == 0) row_start[a.rows] = 0;
    if (overflows && overflowed_rows) overflowed_rows[atomic_add(&totals->overflowed, 1)] = row;
    for (int k = 0; !overflowed_rows && k < classes && count > 32 << k; ++k) atomic_add(totals->longer + k, 1);
  }
  std::vector<Operand> operands() const {
    const std::size_t rows = a.rows;
    return joined(joined(a.operands(), b.operands()),
                  {reading(mask, a.entries), scratch(row_start, rows + 1), scratch(totals, 1), scratch(places, rows),
                   reading(chosen, size), scratch(overflowed_rows, size), scratch(listed, room)});
  }
};

/// Moves each row's list of columns to its place in the pattern, with a few threads to a row.
struct PlaceColumns : NoLoad {
  static constexpr int team = 4;

  std::size_t size;
  const std::int32_t *row_start, *places, *listed;
  std::size_t entries;
  std::int32_t* column;

  CUDAMANAGED_INLINE void store(std::size_t thread, int) const {
    const std::size_t row = thread / team;
    const std::int32_t length = row_start[row + 1] - row_start[row];
    for (auto k = static_cast<std::int32_t>(thread % team); k < length; k += team)
      column[row_start[row] + k] = listed[places[row] + k];
  }
  std::vector<Operand> operands() const {
    return {reading(row_start, size / team + 1), reading(places, size / team), reading(listed, entries),
            writing(column, entries)};
  }
};

void run_serial(const CollectColumns& kernel);
int run_on_gpu(const CollectColumns& kernel, const Gpu& gpu);

/// The pattern of A B, with sorted columns. Entries of A whose `mask` is even may be left out.
DeviceCsr product_pattern(const DevicePtr& device, const DeviceRows& a, const DeviceRows& b,
                          const std::uint8_t* mask = nullptr);

struct SparseValues {
  DeviceRows pattern;
  const Scalar* values;
};

/// C = A B, where C has the product's pattern. Needs no scratch memory, and adds the terms in a fixed order.
struct MultiplyMatrices {
  SparseValues a, b;
  DeviceRows c;
  Scalar* c_values;
  std::int32_t first_column = 0;  ///< C holds the product's columns from this one up to its own last.

  CUDAMANAGED_INLINE bool takes(std::int32_t column) const { return column >= first_column && column < c.columns; }

  std::vector<Operand> operands() const {
    return joined(
        joined(joined(a.pattern.operands(), b.pattern.operands()), c.operands()),
        {reading(a.values, a.pattern.entries), reading(b.values, b.pattern.entries), writing(c_values, c.entries)});
  }
};

void run_serial(const MultiplyMatrices& kernel);
int run_on_gpu(const MultiplyMatrices& kernel, const Gpu& gpu);

/// The power of two, up to a warp, that covers the mean length of a row.
inline int team_for(const DeviceRows& pattern) {
  int team = 1;
  while (team < 32 && std::int64_t{team} * pattern.rows < pattern.entries) team *= 2;
  return team;
}

}  // namespace cudamanaged
