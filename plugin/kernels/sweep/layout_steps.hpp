// ForEach bodies that lay a triangle out by position.
#pragma once

#include "kernels/core/atomics.hpp"
#include "kernels/sweep/sweep_kernel.hpp"
#include "kernels/sweep/triangle.hpp"

namespace cudamanaged {

/// Puts each position's length in `start`. Adds up, for each tile and width, the turns that rows need beyond their
/// first.
struct MeasureRows : NoLoad {
  std::size_t size;  ///< One more than the rows.
  Triangle triangle;
  const std::int32_t* order;
  SweepRows rows;
  std::int32_t *extra_turns, *very_long_rows;

  CUDAMANAGED_INLINE void store(std::size_t at, int) const {
    const std::int32_t length = at + 1 < size ? triangle.end(order[at]) - triangle.begin(order[at]) : 0;
    rows.start[at] = length;
    const bool is_very_long = length > SweepRows::very_long;
    if (is_very_long) atomic_add(very_long_rows, 1);
    for (int width = 0; width < SweepRows::widths && length > SweepRows::held_entries << width; ++width) {
      // A very long row takes as long at any width, but holds up the rows that share its warp.
      const std::int32_t turns =
          is_very_long ? SweepRows::widths - 1 - width : (length - 1) / (SweepRows::held_entries << width);
      atomic_add(extra_turns + at / rows.tile_rows * SweepRows::widths + width, turns);
    }
  }
  std::vector<Operand> operands() const {
    return joined(triangle.operands(),
                  {reading(order, rows.size), writing(rows.start, size), writing(very_long_rows, 1),
                   writing(extra_turns, std::size_t{SweepRows::widths} * rows.tiles())});
  }
};

/// Gives each tile the width with the fewest trips to memory. All warps make their trips together, and only some of the
/// extra turns hold other rows up.
struct ChooseWidths : NoLoad {
  std::size_t size;
  SweepRows rows;
  const std::int32_t* extra_turns;

  CUDAMANAGED_INLINE void store(std::size_t tile, int) const {
    constexpr std::int64_t turns_for_one_delay = 4;
    const auto cost = [&](int width) {
      return turns_for_one_delay * (((std::int64_t{rows.tile_rows} << width) - 1) / rows.threads + 1) +
             extra_turns[tile * SweepRows::widths + width];
    };
    int best = 0;
    for (int width = 1; width < SweepRows::widths; ++width) {
      if (cost(width) < cost(best)) best = width;
    }
    rows.width[tile] = static_cast<std::uint8_t>(best);
  }
  std::vector<Operand> operands() const {
    return {reading(extra_turns, SweepRows::widths * size), writing(rows.width, size)};
  }
};

/// The base of a body that visits a triangle's entries by position, with 2^width threads to a row.
struct OverEntries : NoLoad {
  std::size_t size;
  int width;
  Triangle triangle;
  const std::int32_t* order;
  SweepRows rows;

  /// Calls `visit` with each entry's number in the pattern, and its number by position.
  template <class Visit>
  CUDAMANAGED_INLINE void visit_entries(std::size_t thread, const Visit& visit) const {
    const std::size_t at = thread >> width;
    const std::int32_t begin = triangle.begin(order[at]);
    const std::int32_t start = rows.start[at];
    const std::int32_t length = rows.start[at + 1] - start;
    for (auto k = static_cast<std::int32_t>(thread - (at << width)); k < length; k += 1 << width)
      visit(begin + k, start + k);
  }
  std::vector<Operand> operands_with(const std::vector<Operand>& more) const {
    return joined(
        joined(triangle.operands(), {reading(order, rows.size), reading(rows.start, rows.size + std::size_t{1})}),
        more);
  }
};

struct FindSources : OverEntries {
  const std::int32_t* position;

  CUDAMANAGED_INLINE void store(std::size_t thread, int) const {
    visit_entries(thread,
                  [&](std::int32_t from, std::int32_t to) { rows.source[to] = position[triangle.column[from]]; });
  }
  std::vector<Operand> operands() const {
    return operands_with({reading(position, rows.size), writing(rows.source, rows.entries)});
  }
};

/// What a triangle's rows are multiplied by, to put ones on its diagonal.
struct RowScaling {
  bool by_diagonal = false;  ///< By omega / (the diagonal entry + shift).
  Real omega = 1;
  Real shift = 0;
  /// Otherwise, if given, by the inverses of the nodes' diagonal blocks. Each row has `node_rows` places here.
  const Scalar* node_inverses = nullptr;
  int node_rows = 0;
};

struct FillValues : OverEntries {
  EntryValues values;
  RowScaling scaling;
  Scalar* factors;  ///< Gets each position's factor, if the scaling is by the diagonal.

  CUDAMANAGED_INLINE void store(std::size_t thread, int) const {
    const std::size_t at = thread >> width;
    const std::int32_t row = order[at];
    if (scaling.node_inverses) return mix_node(thread, row);
    const Scalar factor =
        scaling.by_diagonal ? scaling.omega / (values[triangle.diagonal[row]] + scaling.shift) : Scalar(1);
    if (scaling.by_diagonal && thread == at << width) factors[at] = factor;
    visit_entries(thread, [&](std::int32_t from, std::int32_t to) { rows.values[to] = factor * values[from]; });
  }
  CUDAMANAGED_INLINE void mix_node(std::size_t thread, std::int32_t row) const {
    const InNode node = triangle.node_of(row);
    const std::int32_t length = triangle.row_start[row + 1] - triangle.row_start[row];
    const Scalar* const weights = scaling.node_inverses + node.inverse_row(row, scaling.node_rows);
    visit_entries(thread, [&](std::int32_t from, std::int32_t to) {
      Scalar sum(0);
      for (int k = 0; k <= node.before + node.after; ++k) sum += weights[k] * values[from + (k - node.before) * length];
      rows.values[to] = sum;
    });
  }
  std::vector<Operand> operands() const {
    return operands_with(
        joined(values.operands(triangle.entries),
               {reading(scaling.node_inverses, static_cast<std::size_t>(rows.size) * scaling.node_rows),
                writing(rows.values, rows.entries), writing(factors, rows.size)}));
  }
};

}  // namespace cudamanaged
