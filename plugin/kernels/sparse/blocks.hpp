// Patterns of square blocks, each stored by columns: moving whole blocks, and writing a pattern out row by row.
#pragma once

#include "kernels/core/for_each.hpp"
#include "kernels/sparse/keyed_entries.hpp"
#include "kernels/sparse/scalar_rows.hpp"
#include "kernels/vector/elementwise.hpp"

namespace cudamanaged {

/// The place of a block's value after the block has been transposed.
CUDAMANAGED_INLINE std::uint32_t transposed_in_block(std::uint32_t place, std::uint32_t block) {
  return place % block * block + place / block;
}

/// Block k of `out` is block index[k] of `in`, or zero where the index is negative. A null index is k itself.
struct GatherBlocks {
  std::size_t size;  ///< The values.
  std::uint32_t block;
  bool transposes;
  Scalar* out;
  const Scalar* in;
  std::size_t in_size;
  const std::int32_t* index;

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    const std::uint32_t area = block * block;
    const std::uint32_t k = static_cast<std::uint32_t>(i) / area;
    const std::uint32_t place = static_cast<std::uint32_t>(i) - k * area;
    const std::int64_t from = index ? index[k] : std::int64_t{k};
    return from < 0 ? Scalar(0) : in[from * area + (transposes ? transposed_in_block(place, block) : place)];
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar value) const { out[i] = value; }
  std::vector<Operand> operands() const {
    return {writing(out, size), reading(in, in_size), reading(index, size / block / block)};
  }
};

/// Assemble, where each input and each result is a whole block. The sizes count values, and `sources` blocks.
struct AssembleBlocks : Assemble {
  std::uint32_t block;
  bool transposes;  ///< The inputs are stored by rows.

  CUDAMANAGED_INLINE Scalar load(std::size_t i) const {
    const std::uint32_t area = block * block;
    const std::uint32_t result = static_cast<std::uint32_t>(i) / area;
    std::uint32_t place = static_cast<std::uint32_t>(i) - result * area;
    if (transposes) place = transposed_in_block(place, block);
    Scalar sum = add ? out[i] : Scalar(0);
    const std::size_t end = first ? first[result + 1] : result + 1;
    for (std::size_t k = first ? first[result] : result; k < end; ++k) {
      const std::size_t at = (source ? source[k] : k) * area + place;
      sum += at < own_size ? own[at] : received[at - own_size];
    }
    return sum;
  }
  std::vector<Operand> operands() const {
    return {writing(out, size), reading(own, own_size), reading(received, received_size),
            reading(first, size / block / block + 1), reading(source, sources)};
  }
};

/// Gives each key of a single entry the key of its block or, given the blocks' pattern, the place of its value.
struct KeyInBlocks : NoLoad {
  std::size_t size;
  const Key* keys;
  int column_bits, block_column_bits;
  ValueRows pattern;  ///< With null arrays for the first kind of key.
  Key* new_keys;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    const auto row = static_cast<std::int32_t>(keys[i] >> column_bits);
    const auto column = static_cast<std::int32_t>(keys[i] & ((Key{1} << column_bits) - 1));
    if (pattern.blocks.row_start) {
      const Key place = row < pattern.rows() ? static_cast<Key>(pattern.find(row, column)) : pattern.values();
      new_keys[i] = place << 1;  // A single column still takes a bit.
    } else {
      new_keys[i] = static_cast<Key>(row / pattern.block) << block_column_bits | column / pattern.block;
    }
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {reading(keys, size), writing(new_keys, size)});
  }
};

/// Writes one single row, or the end of the last.
struct ExpandRows : NoLoad {
  std::size_t size;
  ValueRows pattern;
  const std::int32_t* block_index;
  bool transposes;
  std::int32_t *row_start, *column, *value_index;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    const std::uint32_t block = pattern.block;
    const std::uint32_t within = row % block;
    const std::uint32_t first = pattern.blocks.row_start[row / block];
    const std::uint32_t end = row + 1 < size ? pattern.blocks.row_start[row / block + 1] : first;
    std::uint32_t at = (first * block + within * (end - first)) * block;
    row_start[row] = static_cast<std::int32_t>(at);
    for (std::uint32_t k = first; k < end; ++k) {
      for (std::uint32_t j = 0; j < block; ++j, ++at) {
        const std::uint32_t place = transposes ? within * block + j : j * block + within;
        column[at] = static_cast<std::int32_t>(pattern.blocks.column[k] * block + j);
        value_index[at] = static_cast<std::int32_t>((block_index ? block_index[k] : k) * pattern.area() + place);
      }
    }
  }
  std::vector<Operand> operands() const {
    return joined(pattern.operands(), {reading(block_index, pattern.blocks.entries), writing(row_start, size),
                                       writing(column, pattern.values()), writing(value_index, pattern.values())});
  }
};

/// Turns an order of blocks into one of their rows.
struct ExpandOrder : NoLoad {
  std::size_t size;
  std::uint32_t block;
  const std::int32_t* of_blocks;
  std::int32_t* of_rows;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    of_rows[i] = static_cast<std::int32_t>(of_blocks[i / block] * std::size_t{block} + i % block);
  }
  std::vector<Operand> operands() const { return {reading(of_blocks, size / block), writing(of_rows, size)}; }
};

/// The pattern of the blocks that some single entries fall in, and the map that assembles all the blocks' values.
MappedPattern sort_into_blocks(const DevicePtr& device, KeyedEntries entries, std::int32_t block);

/// The same matrix with an index for each value. Block k's values are those of block `block_index[k]`, if that is
/// given.
RearrangedPattern expand(const DevicePtr& device, const ValueRows& pattern, const std::int32_t* block_index = nullptr,
                         bool transposes = false);
Array<std::int32_t> expand_order(const DevicePtr& device, const Array<std::int32_t>& of_blocks, std::int32_t block);

}  // namespace cudamanaged
