#include "kernels/sweep/orders.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/sparse/keyed_entries.hpp"
#include "kernels/sweep/ordering_steps.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "ordering rows";

template <class Rule>
Array<ChainWord> follow(const DevicePtr& device, const Rule& rule) {
  Array<ChainWord> words(device, MemoryKind::device, rule.size + 1);
  launch_for_each(device->queue, SetWords::over(words.data(), words.size(), ~0U));
  launch(device->queue, Chain<Rule>{rule, words.data()});
  return words;
}

/// Sorts the rows that `list` gives with their keys. Rows with equal keys keep their order.
template <class List>
Order sorted(const DevicePtr& device, List list, int bits, std::size_t* distinct_keys = nullptr) {
  Order order(device, MemoryKind::device, list.size);
  const Arena::Scope room(device->arena);
  list.keys = room.take<Key>(list.size);
  list.rows = order.data();
  launch_for_each(device->queue, list);
  const std::size_t distinct = sort_and_count(
      *device, {list.size, bits, list.keys, room.take<Key>(list.size), list.rows, room.take<std::int32_t>(list.size)},
      reason);
  if (distinct_keys) *distinct_keys = distinct;
  return order;
}

/// How far a few rows reach from the diagonal, in order.
std::array<std::int32_t, 31> sample_reach(const DevicePtr& device, const Triangle& triangle) {
  std::array<std::int32_t, 31> samples{};
  const Array<std::int32_t> reach(device, MemoryKind::device, samples.size());
  launch_for_each(device->queue, SampleReach{{}, reach.size(), triangle, reach.data()});
  reach.download(samples.data(), samples.size(), reason);
  std::sort(samples.begin(), samples.end());
  return samples;
}

}  // namespace

Levels::Levels(const DevicePtr& device, const Triangle& triangle) {
  const auto rows = static_cast<std::size_t>(triangle.rows);
  const auto samples = sample_reach(device, triangle);
  const std::int32_t plane = samples[samples.size() / 2];  // In a 3-D grid.
  reach = plane;
  constexpr std::int32_t most_unknowns_a_cell = 8;
  std::size_t kinds = 1;
  for (std::size_t k = 1; k < samples.size(); ++k) kinds += samples[k] - samples[k - 1] < most_unknowns_a_cell ? 0 : 1;
  is_of_grid = kinds <= samples.size() / 2;
  // A line is about the square root of a plane, and the fourth root parts it from the neighbours within a line.
  depths = follow(device, Depth{rows, triangle, static_cast<std::int32_t>(std::pow(plane, 0.25)), plane / 2});
  order = sorted(device, KeyByDepth{{}, rows, triangle.half, depths.data(), 0, 0, nullptr, nullptr}, bits_for(rows),
                 &count);
}

Order order_in_tiles(const DevicePtr& device, Half half, const Levels& levels, std::int32_t tile_rows,
                     std::int32_t slab_tiles) {
  const std::size_t rows = levels.order.size();
  const std::size_t slab_rows = static_cast<std::size_t>(tile_rows) * slab_tiles;
  const int line_bits = bits_for(levels.count);
  const KeyByDepth by_line{{}, rows, half, levels.depths.data(), slab_rows, line_bits, nullptr, nullptr};
  const Order rank = slab_tiles == 1
                         ? plain_order(device, half, rows)
                         : inverse_of(device, sorted(device, by_line, line_bits + bits_for(rows / slab_rows + 1)));
  return sorted(device, KeyByTile{{}, rows, levels.order.data(), rank.data(), tile_rows, nullptr, nullptr},
                bits_for(rows / tile_rows + 1));
}

Order order_by_colour(const DevicePtr& device, const DeviceRows& pattern, const InNode* nodes) {
  const auto rows = static_cast<std::size_t>(pattern.rows);
  if (pattern.entries == 0) return plain_order(device, Half::lower, rows);
  const Array<ChainWord> colours =
      follow(device, Colour{rows, pattern, transpose(device, pattern).pattern.view(), nodes});
  return sorted(device, KeyByDepth{{}, rows, Half::lower, colours.data(), 0, 0, nullptr, nullptr}, bits_for(rows));
}

Order plain_order(const DevicePtr& device, Half half, std::size_t rows) {
  Order order(device, MemoryKind::device, rows);
  launch_for_each(device->queue, Compose{{}, rows, nullptr, 0, nullptr, order.data(), half});
  return order;
}

Order inverse_of(const DevicePtr& device, const Order& order) {
  Order inverse(device, MemoryKind::device, order.size());
  launch_for_each(device->queue, Invert{{}, order.size(), order.data(), inverse.data()});
  return inverse;
}

Order compose(const DevicePtr& device, const Order& outer, const Order& inner) {
  Order result(device, MemoryKind::device, inner.size());
  launch_for_each(device->queue, Compose{{}, inner.size(), outer.data(), outer.size(), inner.data(), result.data()});
  return result;
}

}  // namespace cudamanaged
