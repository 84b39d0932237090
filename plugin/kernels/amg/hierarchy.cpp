// The hierarchy's set-up.
#include "kernels/amg/hierarchy.hpp"

#include "kernels/amg/smoother.hpp"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/reductions.hpp"

namespace cudamanaged {
namespace {

Array<Scalar> product_values(const DevicePtr& device, const SparseValues& a, const SparseValues& b,
                             const DeviceRows& pattern) {
  Array<Scalar> values(device, MemoryKind::device, pattern.entries);
  launch(device->queue, MultiplyMatrices{a, b, pattern, values.data()});
  return values;
}

}  // namespace

Hierarchy::Level::Level(const DevicePtr& device, CycleMatrix scaled)
    : matrix(std::move(scaled)),
      scales(device, MemoryKind::device, matrix.rows().rows),
      b(device, MemoryKind::device, size()),
      x(device, MemoryKind::device, size()),
      spare(device, MemoryKind::device, size()) {}

Hierarchy::Transfer::Transfer(const DevicePtr& device, const DeviceRows& matrix, Coarsening chosen, BlockShape shape,
                              bool full_precision)
    : coarsening(std::move(chosen)),
      by_blocks(BlockProducts::of(device, matrix, coarsening, shape)),
      interpolation(device,
                    by_blocks ? by_blocks->interpolation()
                              : product_pattern(device, matrix, coarsening.tentative.value().view(),
                                                coarsening.kept_by_smoother()),
                    full_precision),
      restriction(device, by_blocks ? by_blocks->restriction() : transpose(device, interpolation.rows()),
                  full_precision) {}

RowFindings Hierarchy::build(std::shared_ptr<DevicePattern> pattern, const Scalar* values, const Real* masses,
                             NearNullSpace space) {
  levels_.clear();
  if (depth_ == 0) settings_.finest_entries = static_cast<std::int64_t>(pattern->entries());
  levels_.emplace_back(device_, CycleMatrix(std::move(pattern), settings_.full_precision));
  return fill_levels(values, masses, &space);
}

RowFindings Hierarchy::take_values(const Scalar* values, const Real* masses) {
  return fill_levels(values, masses, nullptr);
}

RowFindings Hierarchy::fill_levels(const Scalar* values, const Real* masses, NearNullSpace* space) {
  std::vector<Unscaled> unscaled;
  RowFindings found = descend(values, masses, space, unscaled);
  const bool can_widen =
      !settings_.full_precision && sizeof(Real) > sizeof(float) && levels_.front().inverse.size() == 0;
  if (can_widen && found.needs_full_precision != 0 && !found.has_fault()) {
    settings_.full_precision = true;
    for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
      Level& level = levels_[depth];
      level.matrix.widen();
      level.transposed.reset();
      if (level.transfer) level.transfer->interpolation.widen();
      if (level.transfer) level.transfer->restriction.matrix.widen();
      scale(depth, values, unscaled);
    }
  }
  found.needs_full_precision = settings_.full_precision ? 1 : 0;
  return found;
}

void Hierarchy::scale(std::size_t depth, const Scalar* finest, const std::vector<Unscaled>& unscaled) {
  Queue& queue = device_->queue;
  const Level& level = levels_[depth];
  const Real* const scales = level.scales.data();
  const SparseValues matrix{level.matrix.rows(), depth == 0 ? finest : unscaled[depth - 1].coarse_matrix.data()};
  launch_for_rows(queue, ScaleEntries{OverEachEntry(SplitRows{matrix}), false, scales, scales, level.matrix.values()});
  if (depth == 0) return;
  const Level& finer = levels_[depth - 1];
  const Transfer& transfer = finer.transfer.value();
  const SparseValues interpolation{transfer.interpolation.rows(), unscaled[depth - 1].interpolation.data()};
  launch_for_rows(queue, ScaleEntries{OverEachEntry(SplitRows{interpolation}), true, finer.scales.data(), scales,
                                      transfer.interpolation.values()});
  transfer.restriction.follow(queue, transfer.interpolation);
}

RowFindings Hierarchy::descend(const Scalar* values, const Real* masses, NearNullSpace* space,
                               std::vector<Unscaled>& unscaled) {
  Queue& queue = device_->queue;
  has_current_transposes_ = false;
  const Array<RowFindings> findings = no_findings(device_);
  const auto findings_so_far = [&] { return read_back(queue, findings.data(), "multigrid's counts"); };
  bool may_be_skew = true;
  bool may_be_stretched = true;  // Any coarse level has entries of the wrong sign, which then mean nothing.
  Array<Real> coarse_masses;
  for (std::size_t depth = 0;; ++depth) {
    Level& level = levels_[depth];
    const SparseValues matrix{level.matrix.rows(), depth == 0 ? values : unscaled.back().coarse_matrix.data()};
    Real* const scales = level.scales.data();
    const Array<Real> cuts(device_, MemoryKind::device, space ? level.size() : 0);
    if (space) level.has_blocks = space->block_size > 1;
    const Array<std::uint8_t>& was_strong = level.transfer ? level.transfer->coarsening.strong : level.strong;
    launch_for_rows(queue, WeighRows{OverRows({matrix}), may_be_skew, depth_ + depth == 0, masses, scales,
                                     findings.data(), settings_.threshold_at(depth_ + depth), level.has_blocks,
                                     cuts.data(), was_strong.data(), may_be_stretched});
    if (depth == 0) {
      const RowFindings found = findings_so_far();
      if (found.has_fault()) return found;
      may_be_skew = found.has_skew != 0;
      may_be_stretched = std::size_t{20} * RowFindings::sampled * found.stretched_samples > level.size();
    }
    scale(depth, values, unscaled);
    if (space) add_level_below(level, matrix, cuts, *space);
    if (level.transfer) {
      Unscaled& made = unscaled.emplace_back();
      made.coarse_matrix = multiply_down(depth, matrix, made.interpolation);
      if (space) level.transfer->matrix_times_interpolation.reset();
      coarse_masses = level.transfer->coarsening.gather_masses(device_, masses, scales);
      masses = coarse_masses.data();
      continue;
    }
    if (level.inverse.size() > 0)
      launch(queue, InvertCoarsest{matrix, scales, masses, level.inverse.data(), findings.data()});
    break;
  }
  return findings_so_far();
}

void Hierarchy::add_level_below(Level& level, const SparseValues& matrix, const Array<Real>& cuts,
                                NearNullSpace& space) {
  if (level.size() <= InvertCoarsest::max_rows) {
    level.inverse = {device_, MemoryKind::device, level.size() * level.size()};
    return;
  }
  level.largest_eigenvalue = estimate_eigenvalue(level);
  Coarsening coarsening(device_, {matrix}, level.scales.data(), cuts, space);
  if (!Coarsening::pays(matrix.pattern.rows, coarsening.coarse_rows())) {
    level.strong = std::move(coarsening.strong);
    return;
  }
  const BlockShape shape{space.block_size, space.modes};
  space = std::move(coarsening.coarse_space);
  Transfer& transfer =
      level.transfer.emplace(device_, matrix.pattern, std::move(coarsening), shape, settings_.full_precision);
  if (!transfer.by_blocks)
    transfer.matrix_times_interpolation = product_pattern(device_, matrix.pattern, transfer.interpolation.rows());
  DeviceCsr coarse = transfer.by_blocks ? transfer.by_blocks->coarse_matrix()
                                        : product_pattern(device_, transfer.restriction.matrix.rows(),
                                                          transfer.matrix_times_interpolation.value().view());
  levels_.emplace_back(device_, CycleMatrix(device_, std::move(coarse), settings_.full_precision));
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

Array<Scalar> Hierarchy::multiply_down(std::size_t depth, const SparseValues& matrix, Array<Scalar>& interpolation) {
  Level& level = levels_[depth];
  Transfer& transfer = level.transfer.value();
  const Coarsening& coarsening = transfer.coarsening;
  if (transfer.by_blocks)
    return transfer.by_blocks->multiply_down(matrix.values, coarsening.tentative_values.data(), level.scales.data(),
                                             Coarsening::damping / level.largest_eigenvalue, depth_ + depth == 0,
                                             interpolation);
  const DeviceRows& p = transfer.interpolation.rows();
  const DeviceRows& r = transfer.restriction.matrix.rows();
  if (!transfer.matrix_times_interpolation)
    transfer.matrix_times_interpolation = product_pattern(device_, matrix.pattern, p);
  const DeviceRows& ap = transfer.matrix_times_interpolation->view();
  // A weak entry of the smoother is zero, so it does no harm where the interpolation has no place for its terms.
  interpolation = product_values(
      device_,
      {matrix.pattern, coarsening.smoother(device_, {matrix}, level.scales.data(), level.largest_eigenvalue).data()},
      {coarsening.tentative.value().view(), coarsening.tentative_values.data()}, p);
  const Array<Scalar> ap_values = product_values(device_, matrix, {p, interpolation.data()}, ap);
  // The restriction turns the sign of each row whose diagonal is negative, so that the coarse rows are all positive.
  const Array<Scalar> r_values(device_, MemoryKind::device, r.entries);
  launch_for_each(device_->queue, TransposeValues{r_values.size(),
                                                  {nullptr, interpolation.data()},
                                                  {nullptr, r_values.data()},
                                                  transfer.restriction.value_index.data(),
                                                  r,
                                                  depth_ + depth == 0 ? level.scales.data() : nullptr});
  return product_values(device_, {r, r_values.data()}, {ap, ap_values.data()}, levels_[depth + 1].matrix.rows());
}

void Hierarchy::prepare_transposes() {
  if (has_current_transposes_) return;
  for (Level& level : levels_) {
    if (!level.transposed)
      level.transposed.emplace(device_, transpose(device_, level.matrix.rows()), settings_.full_precision);
    level.transposed->follow(device_->queue, level.matrix);
  }
  has_current_transposes_ = true;
}

std::vector<LevelSize> Hierarchy::sizes() const {
  std::vector<LevelSize> all;
  all.reserve(levels_.size());
  for (const Level& level : levels_) all.push_back({level.matrix.rows().rows, level.matrix.rows().entries});
  return all;
}

}  // namespace cudamanaged
