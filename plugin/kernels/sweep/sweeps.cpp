#include "kernels/sweep/sweeps.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/prefix_sums.hpp"
#include "kernels/sweep/inverse_triangle.hpp"
#include "kernels/sweep/ordering_steps.hpp"

namespace cudamanaged {
namespace {

struct Tiling {
  std::int32_t tile_rows;
  std::int32_t threads;
  std::int32_t slab_tiles;  ///< Zero for tiles that are cut from the order of the levels.
};

/// A step from one level to the next costs several times more between tiles than within one, which favours large tiles.
/// A block has only as many rows on their way from memory as it has threads for, which favours small ones. The
/// constants were measured on an H200.
Tiling choose_tiling(const Platform& platform, const Triangle& triangle, const Levels& levels) {
  const auto rows = static_cast<std::size_t>(triangle.rows);
  const std::size_t level_rows = rows / levels.count;
  const std::size_t row_entries = (triangle.entries - 1) / rows + 1;  // Of both triangles.
  const bool has_short_rows = row_entries <= 2 * SweepRows::held_entries + 1;
  // Many small blocks have few wide levels too, but a row's entries are then near it.
  const bool has_colours =
      levels.count <= (levels.reach >= level_rows ? 128 : 48) && level_rows * row_entries >= 30'000;
  if (has_colours)
    return {
        has_short_rows ? 1024 : static_cast<std::int32_t>(std::clamp<std::size_t>(4096 / row_entries / 8 * 8, 8, 256)),
        256, 0};

  const std::size_t wanted = has_short_rows ? 20 * levels.count : std::min<std::size_t>(rows / 256, 4096);
  const std::size_t least = row_entries > 48 ? 512 : 1024;
  const std::size_t fitting = platform.shared_bytes / sizeof(Scalar) - 256;  // The rest is the kernel's.
  const auto tile_rows = static_cast<std::int32_t>(std::min({std::max(wanted, least), fitting, rows}));
  const std::int32_t tiles = (triangle.rows - 1) / tile_rows + 1;
  return {tile_rows, has_short_rows && level_rows < 2500 ? 512 : 1024,
          levels.is_of_grid ? static_cast<std::int32_t>(std::lround(std::sqrt(tiles))) : 1};
}

}  // namespace

Sweeps::Sweeps(DevicePtr device, const SquareRows& pattern, const Order& lower_places, const Order& upper_places,
               Order* by_level)
    : device_(std::move(device)), size_(pattern.rows) {
  auto& [lower, upper] = layouts_;
  const Order positions = lay_out(lower, {pattern, Half::lower}, by_level);
  lay_out(upper, {pattern, Half::upper}, nullptr);
  lower_position_ = compose(device_, positions, upper.order);
  if (lower_places.size() > 0) lower.places = compose(device_, lower_places, lower.order);
  if (upper_places.size() > 0) upper.places = compose(device_, upper_places, upper.order);
  rooms_[0] = room_for(1);
}

Sweeps::Room Sweeps::room_for(int columns) const {
  Room room{{device_, MemoryKind::device, size_ * columns}, {}, {}};
  if (layouts_[0].widths.size() == 1 && layouts_[1].widths.size() == 1) return room;
  room.published = {device_, MemoryKind::device, 2 * room.middle.size()};
  room.tickets = {device_, MemoryKind::device, static_cast<std::size_t>(columns)};
  launch_for_each(device_->queue, SetWords::over(room.published.data(), room.published.size(), ~0U));
  launch_for_each(device_->queue, SetWords::over(room.tickets.data(), room.tickets.size(), 0));
  return room;
}

const void* Sweeps::make_room(int columns) {
  if (rooms_[1].middle.size() < size_ * columns) rooms_[1] = room_for(columns);
  return rooms_[1].middle.data();
}

Order Sweeps::lay_out(Layout& made, const Triangle& triangle, Order* by_level) {
  const auto size = static_cast<std::size_t>(triangle.rows);
  Tiling tiling{triangle.rows, 1, 0};
  if (device_->platform.platform_class == Platform::Class::host) {  // A loop is quickest in the rows' own order.
    made.order = plain_order(device_, triangle.half, size);
    if (by_level) *by_level = plain_order(device_, triangle.half, size);
  } else {
    Levels levels(device_, triangle);
    levels_ = std::max(levels_, levels.count);
    tiling = choose_tiling(device_->platform, triangle, levels);
    made.order = tiling.slab_tiles == 0
                     ? compose(device_, {}, levels.order)
                     : order_in_tiles(device_, triangle.half, levels, tiling.tile_rows, tiling.slab_tiles);
    if (by_level) *by_level = std::move(levels.order);
  }

  made.start = {device_, MemoryKind::device, size + 1};
  SweepRows rows{triangle.rows, 0, tiling.tile_rows, tiling.threads, made.start.data(), nullptr, nullptr, nullptr};
  made.widths = {device_, MemoryKind::device, static_cast<std::size_t>(rows.tiles())};
  rows.width = made.widths.data();
  const Array<std::int32_t> extra_turns(device_, MemoryKind::device, SweepRows::widths * made.widths.size() + 1);
  std::int32_t* const very_long_rows = extra_turns.data() + extra_turns.size() - 1;
  Queue& queue = device_->queue;
  launch_for_each(queue, SetWords::over(extra_turns.data(), extra_turns.size(), 0));
  launch_for_each(queue,
                  MeasureRows{{}, size + 1, triangle, made.order.data(), rows, extra_turns.data(), very_long_rows});
  launch_for_each(queue, ChooseWidths{{}, made.widths.size(), rows, extra_turns.data()});
  launch_prefix_sums(*device_, rows.start, size + 1);

  rows.entries = read_back(queue, rows.start + size, "ordering rows");
  rows.has_very_long_rows = read_back(queue, very_long_rows, "ordering rows") > 0;
  made.source = {device_, MemoryKind::device, static_cast<std::size_t>(rows.entries)};
  made.values = {device_, MemoryKind::device, made.source.size()};
  rows.source = made.source.data();
  rows.values = made.values.data();
  const int width = tiling.threads == 1 ? 0 : std::min(bits_for(made.source.size() / size + 1), SweepRows::widths) - 1;
  made.over_entries = {{}, size << width, width, triangle, made.order.data(), rows};
  Order positions = inverse_of(device_, made.order);
  launch_for_each(queue, FindSources{made.over_entries, positions.data()});
  return positions;
}

void Sweeps::allow_inverses() {
  constexpr std::size_t most_growth = 32;  // Or many small blocks could fill the GPU.
  const bool has_long_chain = levels_ >= std::max<std::size_t>(128, size_ / 12);
  const std::size_t entries = layouts_[0].values.size() + layouts_[1].values.size();
  if (size_ > InverseTriangle::max_rows || !has_long_chain || size_ * size_ > most_growth * entries) return;
  for (Layout& each : layouts_) each.inverse = {device_, MemoryKind::device, InverseTriangle::entries_before(size_)};
}

void Sweeps::fill(Half half, const EntryValues& values, const RowScaling& scaling) {
  Layout& filled = layouts_[half == Half::lower ? 0 : 1];
  if (scaling.by_diagonal && filled.factors.size() == 0) filled.factors = {device_, MemoryKind::device, size_};
  launch_for_each(device_->queue, FillValues{filled.over_entries, values, scaling, filled.factors.data()});
  if (filled.inverse.size() > 0)
    launch(device_->queue, InvertTriangle{filled.over_entries.rows, {filled.inverse.data()}});
}

RunSweep Sweeps::sweep_of(const Layout& laid_out, const Columns& columns, const SweepEnds& ends, bool scales) const {
  const Room& room = rooms_[columns.count > 1 ? 1 : 0];
  return {laid_out.over_entries.rows, ends,   scales ? laid_out.factors.data() : nullptr, room.published.data(),
          room.tickets.data(),        columns};
}

void Sweeps::solve(Half half, Gate* gate, const Scalar* b, Scalar* x, bool adds, Numbering b_by, Numbering x_by) const {
  const SweepEnds ends{layout(half).index(b_by), layout(half).index(x_by), 1, adds};
  launch(device_->queue, sweep_of(layout(half), Columns::one(gate, b, x), ends, true));
}

void Sweeps::solve_both(const Columns& columns, std::optional<Real> weight, bool adds) const {
  const auto& [lower, upper] = layouts_;
  Columns first = columns;
  Columns second = columns;
  second.x = first.y = rooms_[columns.count > 1 ? 1 : 0].middle.data();
  second.x_stride = first.y_stride = size_;
  const auto run = [this](const Layout& half, const Columns& its_columns, const SweepEnds& ends, bool scales) {
    const RunSweep sweep = sweep_of(half, its_columns, ends, scales);
    half.inverse.size() > 0 ? launch(device_->queue, SweepByInverse{sweep, {half.inverse.data()}})
                            : launch(device_->queue, sweep);
  };
  run(lower, first, {lower.index(Numbering::users), nullptr}, true);
  run(upper, second, {lower_position_.data(), upper.index(Numbering::users), weight.value_or(1), adds}, !weight);
}

bool Sweeps::has_narrow_levels() const {
  constexpr std::size_t many_levels = 500;
  constexpr std::size_t few_rows = 2000;
  return levels_ >= many_levels && size_ < few_rows * levels_;
}

}  // namespace cudamanaged
