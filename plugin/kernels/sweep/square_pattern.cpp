#include "kernels/sweep/square_pattern.hpp"

#include <limits>

#include "kernels/sparse/keyed_entries.hpp"
#include "kernels/sweep/ordering_steps.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {

std::optional<SquarePattern> SquarePattern::of(const DevicePtr& device, DeviceCsr indices,
                                               Array<std::int32_t> value_index) {
  Array<std::int32_t> diagonal(device, MemoryKind::device, indices.view().rows);
  const Arena::Scope room(device->arena);
  auto* const missing = room.take<std::uint32_t>(1);
  launch_for_each(device->queue, SetWords::over(missing, 1, 0));
  launch_for_each(device->queue, FindDiagonal{{}, diagonal.size(), indices.view(), diagonal.data(), missing});
  if (read_back(device->queue, missing, "ordering rows") != 0) return std::nullopt;
  return SquarePattern(std::move(indices), std::move(value_index), std::move(diagonal));
}

RearrangedPattern permute(const DevicePtr& device, const DeviceCsr& matrix, const Order& rows, const Order& columns,
                          bool mirrors) {
  const DeviceRows& pattern = matrix.view();
  const std::size_t keys = static_cast<std::size_t>(pattern.entries) * (mirrors ? 2 : 1);
  require(keys <= std::numeric_limits<std::int32_t>::max(), Failure::unsupported,
          "ICC takes at most 2^30 nonzeros on a rank. Use more ranks");
  KeyedEntries entries{
      pattern.rows, pattern.rows, {device, MemoryKind::device, keys}, {device, MemoryKind::device, keys}};
  const Order new_row = inverse_of(device, rows);
  const Order new_column = inverse_of(device, columns);
  launch_for_each(device->queue, KeyPermuted{{},
                                             keys,
                                             pattern,
                                             new_row.data(),
                                             new_column.data(),
                                             mirrors,
                                             bits_for(pattern.rows),
                                             entries.keys.data(),
                                             entries.numbers.data()});
  MappedPattern sorted = sort_into_pattern(device, std::move(entries));
  return {std::move(sorted.pattern), std::move(sorted.map.source)};
}

std::optional<SquarePattern> SquarePattern::permuted(const DevicePtr& device, const DeviceCsr& matrix,
                                                     const Order& rows, const Order& columns, bool mirrors) {
  if (rows.size() == 0 && columns.size() == 0 && !mirrors) return of(device, matrix);
  RearrangedPattern made = permute(device, matrix, rows, columns, mirrors);
  return of(device, std::move(made.pattern), std::move(made.value_index));
}

SquarePattern SquarePattern::transposed(const DevicePtr& device) const {
  RearrangedPattern flipped = transpose(device, indices_.view());
  return of(device, std::move(flipped.pattern), std::move(flipped.value_index)).value();
}

}  // namespace cudamanaged
