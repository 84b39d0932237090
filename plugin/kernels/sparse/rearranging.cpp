#include "kernels/sparse/rearranging.hpp"

#include <limits>

#include "kernels/core/prefix_sums.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {

RearrangedPattern select_rows(const DevicePtr& device, const DeviceRows& pattern, const std::int32_t* chosen,
                              std::size_t count) {
  Array<std::int32_t> row_start(device, MemoryKind::device, count + 1);
  ListRows list{{}, count + 1, pattern, chosen, row_start.data()};
  launch_for_each(device->queue, list);
  launch_prefix_sums(*device, row_start.data(), row_start.size());
  list.entries = read_back(device->queue, row_start.data() + count, "matrix indices");
  Array<std::int32_t> column(device, MemoryKind::device, list.entries);
  Array<std::int32_t> value_index(device, MemoryKind::device, list.entries);
  list.column = column.data();
  list.value_index = value_index.data();
  if (list.entries > 0) launch_for_each(device->queue, list);
  return {{pattern.columns, std::move(row_start), std::move(column)}, std::move(value_index)};
}

DeviceCsr along_diagonal(const DevicePtr& device, const std::vector<DeviceCsr>& blocks) {
  std::size_t rows = 0;
  std::size_t entries = 0;
  for (const DeviceCsr& block : blocks) {
    rows += block.view().rows;
    entries += block.view().entries;
  }
  require(std::max(rows, entries) <= std::numeric_limits<std::int32_t>::max(), Failure::unsupported,
          "A rank's part of a matrix, in its blocks together, can have at most 2^31 rows and nonzeros. Use more ranks");
  Array<std::int32_t> row_start(device, MemoryKind::device, rows + 1);
  Array<std::int32_t> column(device, MemoryKind::device, entries);
  DeviceRows before{};
  for (const DeviceCsr& block : blocks) {
    const DeviceRows& part = block.view();
    launch_for_each(
        device->queue,
        ShiftIndices{{}, part.rows + std::size_t{1}, part.row_start, before.entries, row_start.data() + before.rows});
    launch_for_each(
        device->queue,
        ShiftIndices{
            {}, static_cast<std::size_t>(part.entries), part.column, before.columns, column.data() + before.entries});
    before.rows += part.rows;
    before.columns += part.columns;
    before.entries += part.entries;
  }
  return {before.columns, std::move(row_start), std::move(column)};
}

CooMap places_by_row(const DevicePtr& device, const std::int32_t* list, std::size_t count, std::size_t rows) {
  KeyedEntries entries{
      static_cast<Index>(rows), 1, {device, MemoryKind::device, count}, {device, MemoryKind::device, count}};
  launch_for_each(device->queue, KeyRows{{}, count, list, rows, entries.keys.data(), entries.numbers.data()});
  return sort_into_rows(device, std::move(entries));
}

}  // namespace cudamanaged
