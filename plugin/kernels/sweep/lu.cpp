#include "kernels/sweep/lu.hpp"

#include "kernels/sweep/dense_lu.hpp"
#include "kernels/sweep/ordering_steps.hpp"

namespace cudamanaged {

DeviceLu::DeviceLu(DevicePtr device, SquarePattern pattern, Order rows, Order columns)
    : device_(std::move(device)),
      pattern_(std::move(pattern)),
      rows_(std::move(rows)),
      columns_(std::move(columns)),
      values_(device_, MemoryKind::device, pattern_.rows().entries),
      lu_{pattern_.rows(), values_.data()} {
  const std::int32_t size = lu_.pattern.rows;
  if (size <= FactorDense::max_rows && lu_.pattern.entries == size * size) {
    dense_middle_ = {device_, MemoryKind::device, static_cast<std::size_t>(size)};
  } else {
    sweeps_.emplace(device_, lu_.pattern, rows_, columns_, &by_level_);
  }
}

void DeviceLu::factor(Mailbox& mailbox, const Scalar* matrix_values, std::size_t matrix_entries, Real shift,
                      const PivotBoost& boost) {
  Queue& queue = device_->queue;
  const auto size = static_cast<std::size_t>(lu_.pattern.rows);
  is_prepared_ = {};
  launch_for_each(queue, LoadEntries{values_.size(), pattern_.values_among(matrix_values, matrix_entries), lu_.values});
  if (shift != 0) launch_for_each(queue, ShiftPivots{{}, size, lu_, shift});
  if (!sweeps_) return launch(queue, FactorDense{lu_, boost});
  eliminate_in_turns(*device_, mailbox, size, [&](const EliminationProgress& progress) {
    return Eliminate{lu_, boost, by_level_.data(), progress};
  });
}

void DeviceLu::prepare(bool transposed) {
  bool& is_prepared = is_prepared_[transposed ? 1 : 0];
  if (is_prepared || !sweeps_) return;
  if (transposed && !transposed_) transposed_.emplace(device_, *this);
  Sweeps& sweeps = transposed ? transposed_->sweeps : *sweeps_;
  const EntryValues values = transposed ? transposed_->pattern.values_among(lu_.values, values_.size())
                                        : EntryValues{lu_.values, values_.size(), nullptr};
  sweeps.fill(Half::lower, values, {transposed});
  sweeps.fill(Half::upper, values, {!transposed});
  is_prepared = true;
}

const void* DeviceLu::make_room(bool transposed, int columns) {
  return sweeps_ ? (transposed ? transposed_.value().sweeps : *sweeps_).make_room(columns) : nullptr;
}

void DeviceLu::solve(bool transposed, const Columns& columns) const {
  if (sweeps_) return (transposed ? transposed_.value().sweeps : *sweeps_).solve_both(columns);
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
