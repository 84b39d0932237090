#include "kernels/sweep/lu.hpp"

#include "kernels/sweep/dense_lu.hpp"
#include "kernels/sweep/node_steps.hpp"
#include "kernels/sweep/ordering_steps.hpp"

namespace cudamanaged {

/// Short rows are not looked at: they have next to no such blocks, and short chains.
static std::int32_t find_node_rows(Device& device, Mailbox& mailbox, const DeviceRows& pattern) {
  constexpr std::int32_t least_blocks_a_row = 4;
  if (device.platform.platform_class == Platform::Class::host) return 1;
  for (std::int32_t block = 6; block > 1; --block) {
    const bool may_fit = pattern.rows % block == 0 && pattern.entries % (block * block) == 0 &&
                         pattern.entries / pattern.rows >= least_blocks_a_row * block;
    const RowsOutOfBlocks misfits{{}, static_cast<std::size_t>(pattern.rows), pattern, block};
    if (may_fit && launch_reduce(device.queue, mailbox, misfits).at[0] == 0) return block;
  }
  return 1;
}

DeviceLu::DeviceLu(DevicePtr device, Mailbox& mailbox, SquarePattern pattern, Order rows, Order columns)
    : device_(std::move(device)),
      pattern_(std::move(pattern)),
      rows_(std::move(rows)),
      columns_(std::move(columns)),
      values_(device_, MemoryKind::device, pattern_.rows().entries),
      lu_{pattern_.rows(), values_.data()} {
  const std::int32_t size = lu_.pattern.rows;
  if (size <= FactorDense::max_rows && lu_.pattern.entries == size * size) {
    dense_middle_ = {device_, MemoryKind::device, static_cast<std::size_t>(size)};
    return;
  }
  node_rows_ = find_node_rows(*device_, mailbox, lu_.pattern);
  if (node_rows_ == 1) {
    sweeps_.emplace(device_, lu_.pattern, rows_, columns_, &by_level_);
    return;
  }
  by_level_ = Levels(device_, {lu_.pattern, Half::lower}).order;
  by_nodes_.emplace(device_, SquarePattern::of(device_, pattern_.indices()).value(),
                    rows_.size() > 0 ? compose(device_, {}, rows_) : Order(), columns_, equal_nodes(size, node_rows_));
}

void DeviceLu::factor(Mailbox& mailbox, const Scalar* matrix_values, std::size_t matrix_entries, Real shift,
                      const PivotBoost& boost) {
  Queue& queue = device_->queue;
  const auto size = static_cast<std::size_t>(lu_.pattern.rows);
  is_prepared_ = {};
  launch_for_each(queue, LoadEntries{values_.size(), pattern_.values_among(matrix_values, matrix_entries), lu_.values});
  if (shift != 0) launch_for_each(queue, ShiftPivots{{}, size, lu_, shift});
  if (is_dense()) return launch(queue, FactorDense{lu_, boost});
  eliminate_in_turns(*device_, mailbox, size, [&](const EliminationProgress& progress) {
    return Eliminate{lu_, boost, by_level_.data(), progress};
  });
  if (!by_nodes_) return;
  const Array<Scalar> regrouped(device_, MemoryKind::device, values_.size());
  launch_for_each(queue, RegroupFactors{{}, RegroupFactors::team * size, lu_, node_rows_, regrouped.data()});
  by_nodes_->take_values(mailbox, regrouped.data(),
                         regrouped.size());  // A singular block has a zero pivot, which shows.
}

void DeviceLu::prepare(bool transposed) {
  if (transposed || !by_nodes_) fill_sweeps(transposed);
}

void DeviceLu::fill_sweeps(bool transposed) {
  bool& is_prepared = is_prepared_[transposed ? 1 : 0];
  if (is_prepared || is_dense()) return;
  if (!transposed && !sweeps_) sweeps_.emplace(device_, lu_.pattern, rows_, columns_);
  if (transposed && !transposed_) transposed_.emplace(device_, *this);
  Sweeps& sweeps = transposed ? transposed_.value().sweeps : sweeps_.value();
  const EntryValues values = transposed ? transposed_->pattern.values_among(lu_.values, values_.size())
                                        : EntryValues{lu_.values, values_.size(), nullptr};
  sweeps.fill(Half::lower, values, {transposed});
  sweeps.fill(Half::upper, values, {!transposed});
  is_prepared = true;
}

const void* DeviceLu::make_room(bool transposed, int columns) {
  if (by_nodes_ && !transposed) return by_nodes_->make_room(columns);
  return is_dense() ? nullptr : (transposed ? transposed_.value().sweeps : sweeps_.value()).make_room(columns);
}

void DeviceLu::solve(bool transposed, const Columns& columns) const {
  if (by_nodes_ && !transposed) return by_nodes_->solve_both(columns, 1, false);
  if (!is_dense()) return (transposed ? transposed_.value().sweeps : sweeps_.value()).solve_both(columns);
  Scalar* const middle = dense_middle_.data();
  for (int k = 0; k < columns.count; ++k) {
    const Columns one = columns.only(k);
    launch(device_->queue, SolveDense{lu_, transposed ? Half::upper : Half::lower, transposed, one.x,
                                      (transposed ? columns_ : rows_).data(), middle, nullptr, one.gates});
    launch(device_->queue, SolveDense{lu_, transposed ? Half::lower : Half::upper, transposed, middle, nullptr, one.y,
                                      (transposed ? rows_ : columns_).data(), one.gates});
  }
}

void DeviceLu::solve_half(Half half, const Scalar* b, Scalar* x) const {
  using Numbering = Sweeps::Numbering;
  const bool lower = half == Half::lower;
  if (sweeps_)
    return sweeps_->solve(half, nullptr, b, x, false, lower ? Numbering::users : Numbering::patterns,
                          lower ? Numbering::patterns : Numbering::users);
  launch(device_->queue, SolveDense{lu_, half, false, b, lower ? rows_.data() : nullptr, x,
                                    lower ? nullptr : columns_.data(), nullptr});
}

}  // namespace cudamanaged
