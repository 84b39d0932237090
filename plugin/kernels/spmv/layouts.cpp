#include "kernels/spmv/layouts.hpp"

#include <limits>

#include "kernels/core/prefix_sums.hpp"
#include "kernels/sparse/keyed_entries.hpp"
#include "kernels/spmv/pattern_planning.hpp"
#include "kernels/spmv/tile_planning.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "product plans";

template <class T>
T* zeroed(Queue& queue, T* array, std::size_t count) {
  static_assert(sizeof(T) % sizeof(std::int32_t) == 0);
  const std::size_t words = count * sizeof(T) / sizeof(std::int32_t);
  launch_for_each(queue, CopyIndices{{}, words, nullptr, 0, 0, reinterpret_cast<std::int32_t*>(array)});
  return array;
}

template <class T>
Array<T> on_device(const DevicePtr& device, std::size_t count) {
  return {device, MemoryKind::device, count};
}

Array<std::int32_t> list_filled_rows(const DevicePtr& device, const DeviceRows& pattern, const RowSurvey& survey) {
  const auto rows = static_cast<std::size_t>(pattern.rows);
  Array<std::int32_t> listed = on_device<std::int32_t>(device, pattern.rows - survey.empty_rows);
  const Arena::Scope room(device->arena);
  auto* const places = room.take<std::int32_t>(rows);
  launch_for_each(device->queue, MarkFilledRows{{}, rows, pattern.row_start, places});
  launch_prefix_sums(*device, places, rows);
  launch_for_each(device->queue, ListFilledRows{{}, rows, pattern.row_start, places, listed.size(), listed.data()});
  return listed;
}

void cut_tiles(const DevicePtr& device, const ListedRows& listed, const RowSurvey& survey, TileLayout& layout) {
  Queue& queue = device->queue;
  const Arena::Scope room(device->arena);
  const std::size_t stretches = CutTiles::stretches_of(listed);
  const std::size_t counts = CutTiles::kinds_counted * stretches + 1;
  CutTiles cut{{}, stretches, listed, room.take<std::int32_t>(counts)};
  launch_for_each(queue, cut);
  launch_prefix_sums(*device, cut.counts, counts);
  const auto total_up_to = [&](std::size_t kinds) { return read_back(queue, cut.counts + kinds * stretches, reason); };
  const std::int32_t tiles = total_up_to(1);
  layout.tiles = on_device<Tile>(device, tiles);
  if (survey.longest_row > Tile::max_entries) {
    const std::int32_t with_split_rows = total_up_to(2);
    layout.split_rows = on_device<SplitRow>(device, with_split_rows - tiles);
    layout.piece_sums = on_device<Scalar>(device, total_up_to(3) - with_split_rows);
    layout.pieces_done = on_device<std::int32_t>(device, layout.split_rows.size());
    zeroed(queue, layout.pieces_done.data(), layout.pieces_done.size());
  }
  cut.tiles = layout.tiles.data();
  cut.tile_count = layout.tiles.size();
  cut.split_rows = layout.split_rows.data();
  cut.split_count = layout.split_rows.size();
  launch_for_each(queue, cut);
}

}  // namespace

RowSurvey survey_rows(const DevicePtr& device, const DeviceRows& pattern) {
  const Arena::Scope room(device->arena);
  RowSurvey* const survey = zeroed(device->queue, room.take<RowSurvey>(1), 1);
  launch_for_each(device->queue, SurveyRows{{}, static_cast<std::size_t>(pattern.rows), pattern.row_start, survey});
  return read_back(device->queue, survey, reason);
}

std::optional<PatternLayout> find_patterns(const DevicePtr& device, const DeviceRows& pattern,
                                           const RowSurvey& survey) {
  if (survey.longest_row > PatternLayout::max_width) return std::nullopt;
  Queue& queue = device->queue;
  const auto rows = static_cast<std::size_t>(pattern.rows);
  const Arena::Scope room(device->arena);
  OffsetTable* const table = zeroed(queue, room.take<OffsetTable>(1), 1);
  launch_for_each(queue, CollectOffsets{{}, rows, pattern, table});
  const auto patterns = static_cast<std::size_t>(read_back(queue, &table->distinct, reason));
  if (patterns > PatternLayout::max_patterns) return std::nullopt;

  const int width = survey.longest_row;
  PatternLayout layout{width, on_device<std::uint8_t>(device, rows),
                       on_device<std::int32_t>(device, (rows - 1) / PatternLayout::group_rows + 2),
                       on_device<std::int32_t>(device, patterns), on_device<std::int32_t>(device, patterns * width)};
  std::int32_t* const lengths = layout.lengths.data();
  std::int32_t* const offsets = layout.offsets.data();
  launch_for_each(queue, ListOffsets{{}, OffsetTable::slots, pattern, table, patterns, width, lengths, offsets});
  launch_for_each(queue, NumberRows{{},
                                    rows,
                                    pattern,
                                    table,
                                    patterns,
                                    width,
                                    lengths,
                                    offsets,
                                    layout.row_pattern.data(),
                                    layout.group_start.data()});
  if (read_back(queue, &table->collided, reason) != 0) return std::nullopt;
  return layout;
}

TileLayout make_tiles(const DevicePtr& device, const DeviceCsr& pattern, const RowSurvey& survey,
                      bool allow_short_columns) {
  Queue& queue = device->queue;
  TileLayout layout;
  ListedRows listed{pattern.view(), pattern.view().rows, nullptr};
  if (survey.has_mostly_empty_rows(pattern.view())) {
    layout.listed_rows = list_filled_rows(device, pattern.view(), survey);
    listed = {pattern.view(), static_cast<std::int32_t>(layout.listed_rows.size()), layout.listed_rows.data()};
  }
  cut_tiles(device, listed, survey, layout);

  const std::size_t tiles = layout.tiles.size();
  const Arena::Scope room(device->arena);
  std::int32_t* const extremes = zeroed(queue, room.take<std::int32_t>(2 * tiles + 1), 2 * tiles + 1);
  std::int32_t* const widest = extremes + 2 * tiles;
  const ByTile by_teams{{}, tiles * ByTile::team, listed, layout.tiles.data(), extremes};
  layout.row_end = on_device<std::uint16_t>(device, listed.count);
  launch_for_each(queue, MeasureTiles{by_teams, layout.row_end.data()});
  if (allow_short_columns) launch_for_each(queue, FindWidestTile{{{}, tiles, listed, nullptr, extremes}, widest});
  if (allow_short_columns && read_back(queue, widest, reason) <= std::numeric_limits<std::uint16_t>::max()) {
    layout.short_columns = on_device<std::uint16_t>(device, pattern.view().entries);
    launch_for_each(queue, ShortenColumns{by_teams, layout.short_columns.data()});
  } else {
    layout.columns = pattern.shared_columns();
  }
  return layout;
}

}  // namespace cudamanaged
