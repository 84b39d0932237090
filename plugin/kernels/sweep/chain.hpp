// Kernels that give each row a word, worked out from the words of earlier rows.
//
// A rule has a size, row_at(step), inputs(row), a Tally of the inputs' words, and result(tally).
#pragma once

#include "kernels/sweep/triangle.hpp"

namespace cudamanaged {

using ChainWord = unsigned long long;
inline constexpr ChainWord unknown_word = ~ChainWord{0};

/// The columns of two runs of entries.
struct ChainInputs {
  const std::int32_t* first;
  std::int32_t first_count;
  std::int32_t stride = 1;  ///< Through the first run.
  const std::int32_t* second = nullptr;
  std::int32_t second_count = 0;

  CUDAMANAGED_INLINE std::int32_t size() const { return first_count + second_count; }
  CUDAMANAGED_INLINE std::int32_t operator[](std::int32_t k) const {
    return k < first_count ? first[std::ptrdiff_t{k} * stride] : second[k - first_count];
  }
};

/// The longest path of entries that ends at each row, counted in two ways. Neither count ever falls along an entry.
struct Depth {
  /// All entries count. The rows of one level do not depend on each other.
  CUDAMANAGED_INLINE static std::uint32_t level(ChainWord word) { return static_cast<std::uint32_t>(word); }
  /// Only entries at a middling distance from the diagonal count. In a 3-D grid that gives the line within a plane.
  CUDAMANAGED_INLINE static std::uint32_t line(ChainWord word) { return static_cast<std::uint32_t>(word >> 32U); }

  struct Tally {
    std::uint32_t level = 0;
    std::uint32_t line = 0;
  };

  std::size_t size;
  Triangle triangle;
  std::int32_t near, far;  ///< A middling distance is over the first, and under the second.

  CUDAMANAGED_INLINE std::int32_t row_at(std::size_t step) const { return triangle.row_at(step); }
  /// The nearest rows, which are the last to be known, come last.
  CUDAMANAGED_INLINE ChainInputs inputs(std::int32_t row) const {
    const std::int32_t begin = triangle.begin(row);
    const std::int32_t end = triangle.end(row);
    if (triangle.half == Half::lower) return {triangle.column + begin, end - begin};
    return {triangle.column + end - 1, end - begin, -1};
  }
  CUDAMANAGED_INLINE void take(Tally& tally, std::int32_t row, std::int32_t input, ChainWord word) const {
    const std::int32_t distance = row > input ? row - input : input - row;
    const std::uint32_t reached = line(word) + (near < distance && distance < far ? 1 : 0);
    if (level(word) >= tally.level) tally.level = level(word) + 1;
    if (reached > tally.line) tally.line = reached;
  }
  CUDAMANAGED_INLINE static ChainWord result(const Tally& tally) { return ChainWord{tally.line} << 32U | tally.level; }
  std::vector<Operand> operands() const { return triangle.operands(); }
};

/// Greedy colouring in the rows' own order: each row takes the first colour that no earlier neighbour has. The rows of
/// a node all take that of their first.
struct Colour {
  static constexpr ChainWord tracked = 64;

  struct Tally {
    ChainWord taken = 0;  ///< A bit for each of the first colours.
    ChainWord next = 0;   ///< One more than the greatest, for when those are all taken.
    ChainWord of_node = unknown_word;
  };

  std::size_t size;
  DeviceRows pattern, transposed;
  const InNode* nodes;  ///< Null if each row is a node.

  CUDAMANAGED_INLINE static std::int32_t row_at(std::size_t step) { return static_cast<std::int32_t>(step); }
  CUDAMANAGED_INLINE static std::int32_t entries_before_diagonal(const DeviceRows& rows, std::int32_t row) {
    const std::int32_t begin = rows.row_start[row];
    const std::int32_t end = rows.row_start[row + 1];
    if (begin == end || rows.column[begin] >= row) return 0;
    return DeviceRows::find(rows.column, begin, end, row - 1) + 1 - begin;
  }
  CUDAMANAGED_INLINE ChainInputs inputs(std::int32_t row) const {
    return {pattern.column + pattern.row_start[row], entries_before_diagonal(pattern, row), 1,
            transposed.column + transposed.row_start[row], entries_before_diagonal(transposed, row)};
  }
  CUDAMANAGED_INLINE void take(Tally& tally, std::int32_t row, std::int32_t input, ChainWord colour) const {
    if (nodes && input == row - nodes[row].before) tally.of_node = colour;
    if (colour < tracked) tally.taken |= ChainWord{1} << colour;
    if (colour >= tally.next) tally.next = colour + 1;
  }
  CUDAMANAGED_INLINE static ChainWord result(const Tally& tally) {
    if (tally.of_node != unknown_word) return tally.of_node;
    ChainWord colour = 0;
    while (colour < tracked && (tally.taken >> colour & 1U) != 0) ++colour;
    return colour < tracked ? colour : tally.next;
  }
  std::vector<Operand> operands() const {
    return joined(joined(pattern.operands(), transposed.operands()), {reading(nodes, size)});
  }
};

template <class Rule>
struct Chain {
  Rule rule;
  ChainWord* words;  ///< One for each row, and one more for the blocks' tickets. All start as `unknown_word`.

  std::vector<Operand> operands() const {
    return joined(rule.operands(), {writing(words, rule.size), scratch(words + rule.size, 1)});
  }
};

template <class Rule>
void run_serial(const Chain<Rule>& kernel) {
  for (std::size_t step = 0; step < kernel.rule.size; ++step) {
    const std::int32_t row = kernel.rule.row_at(step);
    const ChainInputs inputs = kernel.rule.inputs(row);
    typename Rule::Tally tally;
    for (std::int32_t k = 0; k < inputs.size(); ++k) kernel.rule.take(tally, row, inputs[k], kernel.words[inputs[k]]);
    kernel.words[row] = kernel.rule.result(tally);
  }
}

template <class Rule>
int run_on_gpu(const Chain<Rule>& kernel, const Gpu& gpu);

}  // namespace cudamanaged
