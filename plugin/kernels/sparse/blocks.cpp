#include "kernels/sparse/blocks.hpp"

#include <limits>

#include "runtime/error.hpp"

namespace cudamanaged {

MappedPattern sort_into_blocks(const DevicePtr& device, KeyedEntries entries, std::int32_t block) {
  const std::size_t size = entries.keys.size();
  const auto rows = static_cast<std::int32_t>(entries.rows / block);
  const auto columns = static_cast<std::int32_t>(entries.columns / block);
  KeyedEntries coarse{rows, columns, {device, MemoryKind::device, size}, {device, MemoryKind::device, size}};
  KeyInBlocks keying{{},
                     size,
                     entries.keys.data(),
                     bits_for(entries.columns),
                     bits_for(columns),
                     {{{rows, columns, 0, nullptr, nullptr}, block}},
                     coarse.keys.data()};
  launch_for_each(device->queue, keying);
  launch_for_each(device->queue, CopyIndices{{}, size, nullptr, 0, 0, coarse.numbers.data()});
  DeviceCsr pattern = sort_into_pattern(device, std::move(coarse)).pattern;

  keying.pattern.blocks = pattern.view();
  keying.new_keys = entries.keys.data();
  require(keying.pattern.values() <= std::numeric_limits<std::int32_t>::max(), Failure::unsupported,
          "The blocks of a rank's part of a matrix can have at most 2^31 - 1 values. Use more ranks");
  launch_for_each(device->queue, keying);
  entries.rows = static_cast<Index>(keying.pattern.values());
  entries.columns = 1;
  return {std::move(pattern), sort_into_rows(device, std::move(entries))};
}

RearrangedPattern expand(const DevicePtr& device, const ValueRows& pattern, const std::int32_t* block_index,
                         bool transposes) {
  Array<std::int32_t> row_start(device, MemoryKind::device, pattern.rows() + std::size_t{1});
  Array<std::int32_t> column(device, MemoryKind::device, pattern.values());
  Array<std::int32_t> value_index(device, MemoryKind::device, pattern.values());
  launch_for_each(
      device->queue,
      ExpandRows{
          {}, row_start.size(), pattern, block_index, transposes, row_start.data(), column.data(), value_index.data()});
  return {{pattern.columns(), std::move(row_start), std::move(column)}, std::move(value_index)};
}

Array<std::int32_t> expand_order(const DevicePtr& device, const Array<std::int32_t>& of_blocks, std::int32_t block) {
  Array<std::int32_t> of_rows(device, MemoryKind::device, of_blocks.size() * block);
  launch_for_each(device->queue,
                  ExpandOrder{{}, of_rows.size(), static_cast<std::uint32_t>(block), of_blocks.data(), of_rows.data()});
  return of_rows;
}

}  // namespace cudamanaged
