// The hierarchy's set-up.
#include "kernels/amg/hierarchy.hpp"

#include "kernels/amg/smoother.hpp"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {
namespace {

RowFindings read_findings(const DevicePtr& device, const Array<RowFindings>& findings) {
  return read_back(device->queue, findings.data(), "multigrid's counts");
}

/// About the size of the finest level's values in single precision. Larger slabs would mostly be wasted.
std::size_t slab_bytes_for(std::size_t entries) {
  return std::clamp(4 * entries, std::size_t{1} << 16, std::size_t{1} << 26);
}

}  // namespace

Hierarchy::Level::Level(const DevicePtr& device, CycleMatrix scaled)
    : matrix(std::move(scaled)),
      scales(device, MemoryKind::device, matrix.rows().rows),
      b(device, MemoryKind::device, size()),
      x(device, MemoryKind::device, size()),
      spare(device, MemoryKind::device, size()) {}

void Hierarchy::add_level(std::shared_ptr<DevicePattern> pattern, int block_size) {
  std::optional<NodePattern> nodes;
  if (block_size > 1) nodes = nodes_of(device_, pattern->rows(), {block_size, block_size});
  levels_.emplace_back(device_, CycleMatrix(device_, std::move(pattern), std::move(nodes), settings_.full_precision));
}

RowFindings Hierarchy::build(std::shared_ptr<DevicePattern> pattern, const Scalar* values, const Real* masses,
                             NearNullSpace space) {
  levels_.clear();
  if (depth_ == 0) settings_.finest_entries = static_cast<std::int64_t>(pattern->entries());
  pattern->rows();  // They outlast the hierarchy, so they must not be in one of its slabs.
  const Pool::Carving carving(device_->pool, slab_bytes_for(pattern->entries()));
  add_level(std::move(pattern), space.block_size);
  const RowFindings found = fill_levels(values, masses, &space);
  for (Level& level : levels_) {
    if (level.transfer) level.transfer->matrix_times_interpolation.reset();
  }
  return found;
}

RowFindings Hierarchy::take_values(const Scalar* values, const Real* masses) {
  const Pool::Carving carving(device_->pool, slab_bytes_for(levels_.front().matrix.entries()));
  return fill_levels(values, masses, nullptr);
}

RowFindings Hierarchy::fill_levels(const Scalar* values, const Real* masses, NearNullSpace* space) {
  RowFindings found = descend(values, masses, space);
  const bool can_widen =
      !settings_.full_precision && sizeof(Real) > sizeof(float) && levels_.front().inverse.size() == 0;
  if (can_widen && found.needs_full_precision != 0 && !found.has_fault()) {
    settings_.full_precision = true;
    for (Level& level : levels_) {
      level.matrix.widen();
      if (level.transfer) level.transfer->interpolation.widen();
    }
    descend(values, masses, nullptr);
  }
  found.needs_full_precision = settings_.full_precision ? 1 : 0;
  return found;
}

void Hierarchy::weigh(std::size_t depth, const Scalar* values, const Real* masses, Descent& descent) {
  Level& level = levels_[depth];
  descent.cuts = {device_, MemoryKind::device, descent.space ? level.size() : 0};
  if (descent.space) level.has_blocks = descent.space->block_size > 1;
  const Array<std::uint8_t>& was_strong = level.transfer ? level.transfer->coarsening.strong : level.strong;
  launch_for_rows(device_->queue, WeighRows{OverRows(SplitRows{{level.matrix.rows(), values}}), descent.may_be_skew,
                                            depth_ + depth == 0, masses, level.scales.data(), descent.findings.data(),
                                            settings_.threshold_at(depth_ + depth), level.has_blocks,
                                            descent.cuts.data(), was_strong.data(), descent.may_be_stretched});
}

RowFindings Hierarchy::descend(const Scalar* values, const Real* masses, NearNullSpace* space) {
  Descent descent{space, no_findings(device_)};
  weigh(0, values, masses, descent);
  const RowFindings found = read_findings(device_, descent.findings);
  if (found.has_fault()) return found;
  descent.may_be_skew = found.has_skew != 0;
  descent.may_be_stretched = std::size_t{20} * RowFindings::sampled * found.stretched_samples > levels_.front().size();

  Array<Scalar> coarse_values;
  Array<Real> coarse_masses;
  for (std::size_t depth = 0;; ++depth) {
    Level& level = levels_[depth];
    const SparseValues matrix{level.matrix.rows(), values};
    const Real* const scales = level.scales.data();
    // Products by blocks work in the memory of the level's own values, which is then filled afterwards.
    const auto lends = [&] { return level.transfer && level.transfer->by_blocks; };
    if (!lends()) level.matrix.scale(values, {false, scales, scales});
    if (space) add_level_below(level, matrix, descent);
    if (!level.transfer) {
      if (level.inverse.size() > 0)
        launch(device_->queue, InvertCoarsest{matrix, scales, masses, level.inverse.data(), descent.findings.data()});
      return read_findings(device_, descent.findings);
    }

    CycleMatrix& interpolation = level.transfer->interpolation;
    const Arena::Scope room(device_->arena, lends() ? level.matrix.spare_memory() : Slabs::Range{});
    auto* const unscaled = room.take<Scalar>(interpolation.entries());
    Array<Scalar> next_values = multiply_down(depth, matrix, unscaled);
    const SparseValues smoothed{lends() ? DeviceRows{} : interpolation.rows(), unscaled};
    coarse_masses = level.transfer->coarsening.gather_masses(device_, masses, scales, &smoothed);
    masses = coarse_masses.data();
    weigh(depth + 1, next_values.data(), masses, descent);
    interpolation.scale(unscaled, {true, scales, levels_[depth + 1].scales.data()});
    interpolation.prepare_transpose();
    if (lends()) level.matrix.scale(values, {false, scales, scales});
    coarse_values = std::move(next_values);
    values = coarse_values.data();
  }
}

void Hierarchy::add_level_below(Level& level, const SparseValues& matrix, Descent& descent) {
  if (level.size() <= InvertCoarsest::max_rows) {
    level.inverse = {device_, MemoryKind::device, level.size() * level.size()};
    return;
  }
  NearNullSpace& space = *descent.space;
  level.largest_eigenvalue = estimate_eigenvalue(level);
  Coarsening coarsening(device_, {matrix}, level.scales.data(), descent.cuts, space);
  if (!Coarsening::pays(matrix.pattern.rows, coarsening.coarse_rows())) {
    level.strong = std::move(coarsening.strong);
    return;
  }
  const BlockShape shape{space.block_size, space.modes};
  space = std::move(coarsening.coarse_space);
  const DeviceRows tentative = coarsening.tentative.value().view();
  const bool full_precision = settings_.full_precision;
  std::optional<NodePattern> nodes = level.matrix.nodes();
  if (shape.height == 1 && shape.width > 1) nodes = nodes_of(device_, matrix.pattern, {1, 1});
  if (nodes && shape.width <= BlockShape::most_side) {
    BlockProducts products(device_, std::move(*nodes), tentative, shape);
    const NodePattern coarse = products.coarse_matrix();
    CycleMatrix interpolation(device_, nullptr, products.interpolation(), full_precision);
    level.transfer = Transfer{std::move(coarsening), std::move(products), std::move(interpolation)};
    levels_.emplace_back(device_, CycleMatrix(device_, CycleMatrix::pattern_of(device_, expand(device_, coarse.view())),
                                              shape.width > 1 ? std::optional(coarse) : std::nullopt, full_precision));
  } else {
    CycleMatrix p(device_,
                  CycleMatrix::pattern_of(
                      device_, product_pattern(device_, matrix.pattern, tentative, coarsening.kept_by_smoother())),
                  std::nullopt, full_precision);
    DeviceCsr ap = product_pattern(device_, matrix.pattern, p.rows());
    const DeviceCsr coarse = product_pattern(device_, p.transposed_pattern().pattern.view(), ap.view());
    add_level(CycleMatrix::pattern_of(device_, coarse), shape.width);
    level.transfer = Transfer{std::move(coarsening), std::nullopt, std::move(p), std::move(ap)};
  }
  levels_.back().result = {device_, MemoryKind::device, levels_.back().size()};
}

Real Hierarchy::estimate_eigenvalue(const Level& level) {
  const std::size_t size = level.size();
  Scalar* before = level.spare.data();
  Scalar* after = level.x.data();
  launch_for_each(device_->queue, Noise{{}, size, after, 0});
  for (int step = 0; step < PowerMethod::steps; ++step) {
    std::swap(before, after);
    level.matrix.multiply(nullptr, before, {{}, size, after, {1, -PowerMethod::shift}, before});
  }
  const auto length = [&](const Scalar* v) {
    return std::sqrt(launch_reduce(device_->queue, mailbox_, reduction::SumOfSquares{{size, v}, {}}).at[0]);
  };
  const Real length_before = length(before);
  return PowerMethod::estimate(length_before, length(after));
}

Array<Scalar> Hierarchy::multiply_down(std::size_t depth, const SparseValues& matrix, Scalar* interpolation) {
  Level& level = levels_[depth];
  Transfer& transfer = level.transfer.value();
  const Coarsening& coarsening = transfer.coarsening;
  if (transfer.by_blocks)
    return transfer.by_blocks->multiply_down(matrix.values, coarsening.tentative_values.data(), level.scales.data(),
                                             Coarsening::damping / level.largest_eigenvalue, depth_ + depth == 0,
                                             interpolation);
  const DeviceRows& p = transfer.interpolation.rows();
  const RearrangedPattern& restriction = transfer.interpolation.transposed_pattern();
  const DeviceRows& r = restriction.pattern.view();
  if (!transfer.matrix_times_interpolation)
    transfer.matrix_times_interpolation = product_pattern(device_, matrix.pattern, p);
  const DeviceRows& ap = transfer.matrix_times_interpolation->view();
  const DeviceRows& rap = levels_[depth + 1].matrix.rows();
  Queue& queue = device_->queue;
  coarsening.smooth(device_, matrix, level.scales.data(), level.largest_eigenvalue, p, interpolation);
  const Array<Scalar> ap_values(device_, MemoryKind::device, ap.entries);
  launch(queue, MultiplyMatrices{matrix, {p, interpolation}, ap, ap_values.data()});
  // The restriction turns the sign of each row whose diagonal is negative, so that the coarse rows are all positive.
  const Array<Scalar> r_values(device_, MemoryKind::device, r.entries);
  launch_for_each(queue, TransposeValues{r_values.size(),
                                         {nullptr, interpolation},
                                         {nullptr, r_values.data()},
                                         restriction.value_index.data(),
                                         r,
                                         depth_ + depth == 0 ? level.scales.data() : nullptr});
  Array<Scalar> coarse(device_, MemoryKind::device, rap.entries);
  launch(queue, MultiplyMatrices{{r, r_values.data()}, {ap, ap_values.data()}, rap, coarse.data()});
  return coarse;
}

void Hierarchy::prepare_transposes() {
  for (Level& level : levels_) level.matrix.prepare_transpose();
}

std::vector<LevelSize> Hierarchy::sizes() const {
  std::vector<LevelSize> all;
  all.reserve(levels_.size());
  for (const Level& level : levels_) all.push_back({level.matrix.rows().rows, level.matrix.rows().entries});
  return all;
}

}  // namespace cudamanaged
