// A triangular solve in one launch.
//
// The rows are stored in an order in which each depends only on earlier ones, and a row's place in that order is its
// position. A block takes a tile, which is a run of positions, and keeps the tile's results in shared memory. A result
// is its own flag: until it is known, its place holds a NaN that no result is allowed to be.
#pragma once

#include "kernels/core/step.hpp"

#include "kernels/core/columns.hpp"

namespace cudamanaged {

/// A triangle with ones on its diagonal, by position.
struct SweepRows {
  /// The entries that a thread holds at once. A longer row takes more threads, or more turns.
  static constexpr int held_entries = 4;
  /// A row has 1, 2, 4 and so on threads, up to a warp.
  static constexpr int widths = 6;
  /// A row with more entries is taken by a whole warp, whatever the width of its tile.
  static constexpr int very_long = 512;

  std::int32_t size;
  std::int32_t entries;
  std::int32_t tile_rows;
  std::int32_t threads;  ///< In a block.
  std::int32_t* start;
  std::int32_t* source;  ///< The position of the row that each entry multiplies.
  Scalar* values;
  std::uint8_t* width;  ///< For each tile, the base-2 logarithm of the threads that a row has.
  bool has_very_long_rows = false;

  CUDAMANAGED_INLINE std::int32_t tiles() const { return (size - 1) / tile_rows + 1; }
};

/// Where a sweep finds each position's right-hand side, and leaves its result. The two may be the same place.
struct SweepEnds {
  const std::int32_t* b_index;
  const std::int32_t* x_index;  ///< Null for the position itself.
  Real weight = 1;
  bool adds = false;  ///< The result is added to x.
};

/// result = weight factor b - the entries times their sources' results. Moves 12 bytes an entry, and 52 a row.
struct RunSweep {
  SweepRows rows;
  SweepEnds ends;
  const Scalar* factors;  ///< By position. Null if all are 1.
  /// Results for other tiles, in two halves. A launch fills one, and clears the other for the next launch.
  Scalar* published;
  std::uint32_t* tickets;  ///< The tiles that have been taken, with the half in the top bit.
  /// The right-hand sides as x, and the results as y. Each column has halves and tickets of its own.
  Columns columns;

  CUDAMANAGED_INLINE Scalar right_side(int column, std::int32_t at) const {
    const Scalar b = ends.weight * columns.x[column * columns.x_stride + ends.b_index[at]];
    return factors ? b * factors[at] : b;
  }
  CUDAMANAGED_INLINE void store(int column, std::int32_t at, Scalar result) const {
    Scalar& x = columns.y[column * columns.y_stride + (ends.x_index ? ends.x_index[at] : at)];
    x = ends.adds ? x + result : result;
  }

  std::vector<Operand> operands() const {
    const auto size = static_cast<std::size_t>(rows.size);
    const std::size_t more = columns.count - 1;
    return {reading(rows.start, size + 1),
            reading(rows.source, rows.entries),
            reading(rows.values, rows.entries),
            reading(rows.width, rows.tiles()),
            reading(columns.x, size + more * columns.x_stride),
            reading(ends.b_index, size),
            writing(columns.y, size + more * columns.y_stride),
            reading(ends.x_index, size),
            reading(factors, size),
            scratch(published, 2 * size * columns.count),
            scratch(tickets, columns.count),
            reading(columns.gates, 1 + more * columns.gate_bytes / sizeof(Gate))};
  }
};

inline void run_serial(const RunSweep& kernel) {
  const SweepRows& rows = kernel.rows;
  std::vector<Scalar> results(rows.size);
  for (int column = 0; column < kernel.columns.count; ++column) {
    if (kernel.columns.is_shut(column)) continue;
    for (std::int32_t at = 0; at < rows.size; ++at) {
      Scalar sum = kernel.right_side(column, at);
      for (std::int32_t k = rows.start[at]; k < rows.start[at + 1]; ++k)
        sum -= rows.values[k] * results[rows.source[k]];
      kernel.store(column, at, sum);
      results[at] = sum;
    }
  }
}

int run_on_gpu(const RunSweep& kernel, const Gpu& gpu);

}  // namespace cudamanaged
