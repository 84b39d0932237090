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

/// `last_start` is that of the last row, with the rows' weights.
Array<Tile> cut_evenly(const DevicePtr& device, CutEvenly cut, std::int64_t last_start) {
  Array<Tile> tiles = on_device<Tile>(device, last_start / cut.distance + 1);
  cut.size = tiles.size();
  cut.tiles = tiles.data();
  launch_for_each(device->queue, cut);
  return tiles;
}

/// Sets the rows' ends. Returns whether the tiles count their columns from their least, which they do if that is
/// allowed and 16 bits are then enough.
bool measure_tiles(const DevicePtr& device, const ListedRows& listed, bool allow_short_columns, TileLayout& layout) {
  constexpr std::int32_t most_short = std::numeric_limits<std::uint16_t>::max();
  Queue& queue = device->queue;
  const std::size_t tiles = layout.tiles.size();
  const Arena::Scope room(device->arena);
  std::int32_t* const extremes = zeroed(queue, room.take<std::int32_t>(2 * tiles + 1), 2 * tiles + 1);
  std::int32_t* const widest = extremes + 2 * tiles;
  layout.row_end = on_device<std::uint16_t>(device, listed.count);
  launch_for_each(
      queue, MeasureTiles{{{}, tiles * ByTile::team, listed, layout.tiles.data(), extremes}, layout.row_end.data()});
  if (!allow_short_columns || listed.pattern.columns <= most_short) return allow_short_columns;
  const ByTile each_tile{{}, tiles, listed, layout.tiles.data(), extremes};
  launch_for_each(queue, FindWidestTile{each_tile, widest});
  if (read_back(queue, widest, reason) > most_short) return false;
  launch_for_each(queue, SetFirstColumns{each_tile});
  return true;
}

ByTile by_teams(const ListedRows& listed, const TileLayout& layout) {
  return {{}, layout.tiles.size() * ByTile::team, listed, layout.tiles.data(), nullptr};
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

std::optional<TileLayout> make_pieces(const DevicePtr& device, const DeviceRows& pattern, const RowSurvey& survey) {
  const int most_in_row = Piece::count_for(survey.longest_row);
  if (most_in_row > Piece::most_in_row ||
      std::int64_t{pattern.entries} + pattern.rows > std::numeric_limits<std::int32_t>::max())
    return std::nullopt;
  Queue& queue = device->queue;
  const auto rows = static_cast<std::size_t>(pattern.rows);
  const Arena::Scope room(device->arena);
  auto* const starts = room.take<std::int32_t>(rows);
  launch_for_each(queue, CountPieces{{}, rows, pattern.row_start, starts});
  launch_prefix_sums(*device, starts, rows);
  TileLayout layout;
  layout.tiles = cut_evenly(device, {{}, 0, pattern, starts, 0, Piece::in_tile + 1 - most_in_row, nullptr},
                            read_back(queue, starts + rows - 1, reason));
  const ListedRows listed{pattern, pattern.rows, nullptr};
  if (!measure_tiles(device, listed, true, layout)) return std::nullopt;
  layout.pieces = on_device<Piece>(device, layout.tiles.size() * Piece::in_tile);
  launch_for_each(queue, ListPieces{by_teams(listed, layout), layout.row_end.data(), layout.pieces.data()});
  queue.wait();  // A product reads its first pieces while the kernel before it still runs.
  return layout;
}

TileLayout make_tiles(const DevicePtr& device, const DeviceCsr& csr, const RowSurvey& survey,
                      bool allow_short_columns) {
  const DeviceRows& pattern = csr.view();
  TileLayout layout;
  ListedRows listed{pattern, pattern.rows, nullptr};
  if (survey.has_mostly_empty_rows(pattern)) {
    layout.listed_rows = list_filled_rows(device, pattern, survey);
    listed = {pattern, static_cast<std::int32_t>(layout.listed_rows.size()), layout.listed_rows.data()};
  }
  // The tiles of a small matrix all run at once, so they may as well be part empty.
  const std::int32_t most_waste = Tile::max_entries / (pattern.entries <= 1 << 20 ? 2 : 16);
  if (listed.rows || survey.longest_row >= most_waste) {
    cut_tiles(device, listed, survey, layout);
  } else {
    const std::int64_t row_weight = survey.empty_rows > 0 ? 1 : 0;
    layout.tiles = cut_evenly(
        device, {{}, 0, pattern, pattern.row_start, row_weight, Tile::max_entries - survey.longest_row, nullptr},
        pattern.entries - survey.last_row + row_weight * (pattern.rows - 1));
  }
  if (measure_tiles(device, listed, allow_short_columns, layout)) {
    layout.short_columns = on_device<std::uint16_t>(device, pattern.entries);
    launch_for_each(device->queue, ShortenColumns{by_teams(listed, layout), layout.short_columns.data()});
  } else {
    layout.columns = csr.shared_columns();
  }
  return layout;
}

}  // namespace cudamanaged
