#include "kernels/amg/block_products.hpp"

#include "kernels/amg/block_steps.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "multigrid's counts";

NodePattern product_of(const DevicePtr& device, const BlockRows& a, const BlockRows& b) {
  NodePattern product{{a.height, b.width}, product_pattern(device, a.nodes, b.nodes)};
  require(product.view().entries() <= std::numeric_limits<std::int32_t>::max(), Failure::out_of_memory,
          "A product of fusedamg can have at most 2^31 nonzeros on a rank. Use more GPUs");
  return product;
}

NodePattern with_transpose(const DevicePtr& device, NodePattern pattern) {
  pattern.prepare_transpose(device);
  return pattern;
}

std::vector<NodeRange> batches_of(Queue& queue, const BlockRows& rows, std::size_t values_each) {
  const auto count = static_cast<std::int64_t>(rows.entries() / values_each + 1);
  std::vector<NodeRange> batches;
  std::int32_t first = 0;
  std::int32_t first_value = 0;
  for (std::int64_t k = 1; k <= count; ++k) {
    const auto end = static_cast<std::int32_t>(k * rows.nodes.rows / count);
    if (end == first) continue;
    const std::int32_t blocks = k == count ? rows.nodes.entries : read_back(queue, rows.nodes.row_start + end, reason);
    const std::int32_t end_value = blocks * rows.height * rows.width;
    batches.push_back({first, end, first_value, static_cast<std::size_t>(end_value - first_value)});
    first = end;
    first_value = end_value;
  }
  return batches;
}

}  // namespace

std::optional<NodePattern> nodes_of(const DevicePtr& device, const DeviceRows& rows, BlockShape shape) {
  if (std::max(shape.height, shape.width) > BlockShape::most_side) return std::nullopt;
  const std::int32_t area = shape.height * shape.width;
  if (rows.entries % area != 0) return std::nullopt;
  Array<std::int32_t> row_start(device, MemoryKind::device, rows.rows / shape.height + std::size_t{1});
  Array<std::int32_t> column(device, MemoryKind::device, rows.entries / area);
  const Array<std::int32_t> is_irregular(device, MemoryKind::device, 1);
  launch_for_each(device->queue, CopyIndices{{}, 1, nullptr, 0, 0, is_irregular.data()});
  launch_for_rows(device->queue, ListNodes{OverEachEntry(SplitRows{{rows, nullptr}}), shape, row_start.data(),
                                           column.data(), is_irregular.data()});
  if (read_back(device->queue, is_irregular.data(), reason) != 0) return std::nullopt;
  return NodePattern{shape, {rows.columns / shape.width, std::move(row_start), std::move(column)}};
}

DeviceCsr expand(const DevicePtr& device, const BlockRows& blocks) {
  Array<std::int32_t> row_start(device, MemoryKind::device,
                                static_cast<std::size_t>(blocks.nodes.rows) * blocks.height + 1);
  Array<std::int32_t> column(device, MemoryKind::device, blocks.entries());
  launch_for_each(device->queue, ExpandStarts{{}, row_start.size(), blocks, row_start.data()});
  launch_for_rows(device->queue, ExpandColumns{OverBlockColumns(blocks), column.data()});
  return {blocks.nodes.columns * blocks.width, std::move(row_start), std::move(column)};
}

BlockProducts::BlockProducts(const DevicePtr& device, NodePattern matrix, const DeviceRows& tentative, BlockShape shape)
    : device_(device),
      matrix_(std::move(matrix)),
      tentative_(nodes_of(device, tentative, shape).value()),
      interpolation_(with_transpose(device, product_of(device, matrix_.view(), tentative_.view()))),
      matrix_times_interpolation_(product_of(device, matrix_.view(), interpolation_.view())),
      coarse_(
          product_of(device, interpolation_.transpose_of<Scalar>(nullptr).rows, matrix_times_interpolation_.view())),
      batches_(batches_of(device->queue, matrix_times_interpolation_.view(),
                          std::max(matrix_.view().entries() / 10,
                                   std::min(device->platform.memory_bytes / 1024, std::size_t{1} << 22)))) {}

Array<Scalar> BlockProducts::multiply_down(const Scalar* matrix, const Scalar* tentative, const Real* scales,
                                           Real omega, bool turns_signs, Scalar* interpolation) const {
  Queue& queue = device_->queue;
  const BlockValues<Scalar> a{matrix_.view(), matrix};
  const BlockRows t = tentative_.view();
  const BlockRows p = interpolation_.view();
  const BlockRows ap = matrix_times_interpolation_.view();
  const BlockRows rap = coarse_.view();
  launch(queue, MultiplyByBlocks{a, t, NodeRange::all_of(t), tentative, p, NodeRange::all_of(p), interpolation, nullptr,
                                 scales, omega});
  Array<Scalar> coarse(device_, MemoryKind::device, rap.entries());
  const auto has_fewer = [](const NodeRange& one, const NodeRange& other) { return one.values < other.values; };
  const Arena::Scope room(device_->arena);
  auto* const batch_values = room.take<Scalar>(std::max_element(batches_.begin(), batches_.end(), has_fewer)->values);
  for (const NodeRange& batch : batches_) {
    launch(queue, MultiplyByBlocks{a, p, NodeRange::all_of(p), interpolation, ap, batch, batch_values});
    launch(queue, MultiplyByBlocks{interpolation_.transpose_of<Scalar>(interpolation), ap, batch, batch_values, rap,
                                   NodeRange::all_of(rap), coarse.data(), turns_signs ? scales : nullptr});
  }
  return coarse;
}

}  // namespace cudamanaged
