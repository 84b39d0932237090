#include "mat/storage/relaxation.hpp"

#include <algorithm>

#include "kernels/sweep/relaxation_steps.hpp"
#include "mat/storage/inodes.hpp"

namespace cudamanaged {

std::shared_ptr<Relaxation> Relaxation::of(SeqMatrix& matrix, const SorSettings& settings) {
  if (matrix.csr().rows != matrix.csr().columns || matrix.entries() == 0) return nullptr;
  const bool by_nodes =
      !settings.by_colours && settings.omega == 1 && settings.shift == 0 && inode_starts(matrix.mat());
  std::shared_ptr<Relaxation>& kept = matrix.relaxations[settings.by_colours ? 1 : 0];
  if (!kept || (kept->sweeps_ && kept->has_nodes() != by_nodes)) {
    kept.reset();
    kept.reset(new Relaxation(matrix, settings.by_colours, by_nodes));
  }
  if (!kept->sweeps_) return nullptr;
  const std::tuple wanted(matrix.version(), settings.omega, settings.shift);
  if (kept->filled_for_ != wanted) {
    kept->filled_for_.reset();
    kept->is_sound_ = kept->take_values(matrix, settings.omega, settings.shift);
    kept->filled_for_ = wanted;
  }
  return kept->is_sound_ ? kept : nullptr;
}

Relaxation::Relaxation(SeqMatrix& matrix, bool by_colours, bool by_nodes) {
  const DevicePtr& device = context().device;
  const DeviceCsr& indices = matrix.device_indices();
  const Order order = by_colours ? order_by_colour(device, indices.view()) : Order();
  pattern_ = SquarePattern::permuted(device, indices, order, order, false);
  if (!pattern_) return;
  rows_ = pattern_->rows();
  if (by_nodes) mark_nodes(matrix.mat());
  sweeps_.emplace(device, rows_, order, order);
  if (sweeps_->has_narrow_levels()) device->counters.narrow_levels["SOR"] = sweeps_->levels();
}

void Relaxation::mark_nodes(Mat mat) {
  const std::vector<InNode> nodes = inodes_of(mat);
  for (const InNode node : nodes) node_rows_ = std::max(node_rows_, node.after + 1);
  const DevicePtr& device = context().device;
  nodes_ = {device, nodes, "matrix indices"};
  node_inverses_ = {device, MemoryKind::device, nodes.size() * node_rows_};
  scaled_b_ = {device, MemoryKind::device, nodes.size()};
  rows_.nodes = nodes_.data();
}

bool Relaxation::take_values(SeqMatrix& matrix, Real omega, Real shift) {
  Operation operation("MatSOR", {}, Side::device);
  const auto size = static_cast<std::size_t>(rows_.rows);
  const EntryValues values = pattern_.value().values_among(matrix.read(operation), matrix.entries());
  Real faults = 0;
  if (has_nodes()) {
    faults = operation
                 .reduce(InvertNodes{
                     {}, size, rows_, values, 100 * PETSC_MACHINE_EPSILON, node_inverses_.data(), node_rows_})
                 .at[0];
  } else if (omega == 1 && shift <= 0) {  // Otherwise `aij` does not look either.
    faults = operation.reduce(ZeroDiagonals{{}, size, rows_, values}).at[0];
  }
  for (const Half half : {Half::lower, Half::upper})
    sweeps_.value().fill(half, values, {!has_nodes(), omega, shift, node_inverses_.data(), node_rows_});
  operation.finish(static_cast<double>(size));
  return faults == 0;
}

void Relaxation::sweep(const SorSettings& settings, Gate* gate, const Scalar* b, Scalar* x, bool adds) const {
  if (has_nodes()) {
    launch_gated(
        gate, ScaleByNodes{{}, nodes_.size(), nodes_.data(), node_inverses_.data(), node_rows_, b, scaled_b_.data()});
    b = scaled_b_.data();
  }
  if (settings.goes_forward() && settings.goes_backward())
    return sweeps_.value().solve_both(gate, b, x, 2 - settings.omega, adds);
  sweeps_.value().solve(settings.goes_forward() ? Half::lower : Half::upper, gate, b, x, adds);
}

}  // namespace cudamanaged
