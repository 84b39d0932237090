#include "kernels/sweep/scaled_sweeps.hpp"

#include <algorithm>

#include "kernels/sparse/blocks.hpp"
#include "kernels/sweep/relaxation_steps.hpp"

namespace cudamanaged {

std::vector<InNode> equal_nodes(std::int32_t rows, std::int32_t node_rows) {
  std::vector<InNode> nodes(rows);
  for (std::int32_t row = 0; row < rows; ++row)
    nodes[row] = {static_cast<std::uint8_t>(row % node_rows),
                  static_cast<std::uint8_t>(node_rows - 1 - row % node_rows)};
  return nodes;
}

ScaledSweeps::ScaledSweeps(DevicePtr device, SquarePattern pattern, Order rows, const Order& columns,
                           const std::vector<InNode>& nodes)
    : device_(std::move(device)),
      pattern_(std::move(pattern)),
      places_(std::move(rows)),
      nodes_(device_, nodes, "matrix indices"),
      rows_{pattern_.indices().view(), pattern_.rows().diagonal, nodes_.data()},
      sweeps_(device_, rows_, places_, columns) {
  for (const InNode node : nodes) node_rows_ = std::max(node_rows_, node.rows());
  inverses_ = {device_, MemoryKind::device, nodes.size() * node_rows_};
  scaled_b_ = {device_, MemoryKind::device, nodes.size()};
}

ScaledSweeps ScaledSweeps::of_blocks(const DevicePtr& device, const ValueRows& pattern, const std::int32_t* block_index,
                                     bool transposes, const Order& rows, const Order& columns) {
  RearrangedPattern single = expand(device, pattern, block_index, transposes);
  const std::int32_t block = pattern.block;
  return {device, SquarePattern::of(device, std::move(single.pattern), std::move(single.value_index)).value(),
          expand_order(device, rows, block), expand_order(device, columns, block), equal_nodes(pattern.rows(), block)};
}

bool ScaledSweeps::take_values(Mailbox& mailbox, const Scalar* values, std::size_t count, Real smallest, Real omega,
                               Real shift) {
  const auto size = static_cast<std::size_t>(rows_.rows);
  const EntryValues entries = pattern_.values_among(values, count);
  Real faults = 0;
  if (has_nodes()) {
    const Arena::Scope room(device_->arena);
    const InvertNodes inversion{
        {}, size, rows_, entries, smallest, inverses_.data(), node_rows_, room.take<std::int32_t>(size)};
    faults = launch_reduce(device_->queue, mailbox, inversion).at[0];
  } else if (omega == 1 && shift <= 0) {  // Otherwise `aij` does not look either.
    faults = launch_reduce(device_->queue, mailbox, ZeroDiagonals{{}, size, rows_, entries}).at[0];
  }
  for (const Half half : {Half::lower, Half::upper})
    sweeps_.fill(half, entries, {!has_nodes(), omega, shift, inverses_.data(), node_rows_});
  return faults == 0;
}

const Scalar* ScaledSweeps::scale(Gate* gate, const Scalar* b, Scalar* y) const {
  const ScaleByNodes step{{}, nodes_.size(), nodes_.data(), inverses_.data(), node_rows_, places_.data(), b, y};
  launch(device_->queue, Pass<ScaleByNodes>{{step, {}, gate}});
  return y;
}

void ScaledSweeps::solve(Half half, Gate* gate, const Scalar* b, Scalar* x, bool adds) const {
  sweeps_.solve(half, gate, has_nodes() ? scale(gate, b, scaled_b_.data()) : b, x, adds);
}

void ScaledSweeps::solve_both(Columns columns, Real weight, bool adds) const {
  if (has_nodes() && columns.count == 1) {
    columns.x = scale(columns.gates, columns.x, scaled_b_.data());
  } else if (has_nodes()) {
    for (int k = 0; k < columns.count; ++k) scale(columns.gate(k), columns.only(k).x, columns.only(k).y);
    columns.x = columns.y;
    columns.x_stride = columns.y_stride;
  }
  sweeps_.solve_both(columns, weight, adds);
}

}  // namespace cudamanaged
