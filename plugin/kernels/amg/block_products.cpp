#include "kernels/amg/block_products.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {

namespace {

std::optional<DeviceCsr> nodes_of(const DevicePtr& device, const DeviceRows& rows, BlockShape shape) {
  const std::int32_t area = shape.height * shape.width;
  if (rows.entries % area != 0) return std::nullopt;
  Array<std::int32_t> row_start(device, MemoryKind::device, rows.rows / shape.height + std::size_t{1});
  Array<std::int32_t> column(device, MemoryKind::device, rows.entries / area);
  const Array<std::int32_t> is_irregular(device, MemoryKind::device, 1);
  launch_for_each(device->queue, CopyIndices{{}, 1, nullptr, 0, 0, is_irregular.data()});
  launch_for_rows(device->queue, ListNodes{OverEachEntry(SplitRows{{rows, nullptr}}), shape, row_start.data(),
                                           column.data(), is_irregular.data()});
  if (read_back(device->queue, is_irregular.data(), "multigrid's counts") != 0) return std::nullopt;
  return DeviceCsr(rows.columns / shape.width, std::move(row_start), std::move(column));
}

template <class T>
Array<T> one_for_each_value(const DevicePtr& device, const BlockRows& blocks) {
  require(blocks.entries() <= std::numeric_limits<std::int32_t>::max(), Failure::out_of_memory,
          "A product of fusedamg can have at most 2^31 nonzeros on a rank. Use more GPUs");
  return {device, MemoryKind::device, blocks.entries()};
}

DeviceCsr expand(const DevicePtr& device, ExpandColumns columns) {
  const BlockRows& blocks = columns.blocks;
  Array<std::int32_t> row_start(device, MemoryKind::device,
                                static_cast<std::size_t>(blocks.nodes.rows) * blocks.height + 1);
  Array<std::int32_t> column = one_for_each_value<std::int32_t>(device, blocks);
  columns.size = blocks.entries() / blocks.height;
  columns.column = column.data();
  launch_for_each(device->queue, ExpandStarts{{}, row_start.size(), blocks, row_start.data()});
  if (columns.size > 0) launch_for_each(device->queue, columns);
  return {blocks.nodes.columns * blocks.width, std::move(row_start), std::move(column)};
}

Array<Scalar> multiply(const DevicePtr& device, MultiplyByBlocks product) {
  Array<Scalar> values = one_for_each_value<Scalar>(device, product.c);
  product.size = values.size() / product.c.height;
  product.c_values = values.data();
  if (product.size > 0) launch_for_each(device->queue, product);
  return values;
}

}  // namespace

std::optional<BlockProducts> BlockProducts::of(const DevicePtr& device, const DeviceRows& matrix,
                                               const Coarsening& coarsening, BlockShape shape) {
  if (shape.height * shape.width == 1 || coarsening.drops_weak_entries ||
      std::max(shape.height, shape.width) > BlockShape::most_side)
    return std::nullopt;
  std::optional<DeviceCsr> nodes = nodes_of(device, matrix, {shape.height, shape.height});
  if (!nodes) return std::nullopt;
  return BlockProducts(device, shape, std::move(*nodes),
                       nodes_of(device, coarsening.tentative.value().view(), shape).value());
}

BlockProducts::BlockProducts(const DevicePtr& device, BlockShape shape, DeviceCsr matrix, DeviceCsr tentative)
    : device_(device),
      shape_(shape),
      matrix_(std::move(matrix)),
      tentative_(std::move(tentative)),
      interpolation_(product_pattern(device, matrix_.view(), tentative_.view())),
      restriction_(transpose(device, interpolation_.view())),
      matrix_times_interpolation_(product_pattern(device, matrix_.view(), interpolation_.view())),
      coarse_(product_pattern(device, restriction_.pattern.view(), matrix_times_interpolation_.view())) {}

DeviceCsr BlockProducts::interpolation() const { return expand(device_, {{}, 0, as_tall(interpolation_), nullptr}); }
DeviceCsr BlockProducts::coarse_matrix() const { return expand(device_, {{}, 0, coarse_rows(), nullptr}); }

RearrangedPattern BlockProducts::restriction() const {
  Array<std::int32_t> value_index = one_for_each_value<std::int32_t>(device_, restriction_rows());
  DeviceCsr pattern = expand(device_, {{},
                                       0,
                                       restriction_rows(),
                                       nullptr,
                                       as_tall(interpolation_),
                                       restriction_.value_index.data(),
                                       value_index.data()});
  return {std::move(pattern), std::move(value_index)};
}

Array<Scalar> BlockProducts::multiply_down(const Scalar* matrix, const Scalar* tentative, const Real* scales,
                                           Real omega, bool turns_signs, Array<Scalar>& interpolation) const {
  const BlockRows a{{shape_.height, shape_.height}, matrix_.view()};
  const BlockRows p = as_tall(interpolation_);
  const BlockRows ap = as_tall(matrix_times_interpolation_);
  interpolation = multiply(
      device_, {{}, 0, a, as_tall(tentative_), p, matrix, tentative, nullptr, {}, nullptr, nullptr, scales, omega});
  const Array<Scalar> ap_values = multiply(device_, {{}, 0, a, p, ap, matrix, interpolation.data(), nullptr});
  return multiply(device_, {{},
                            0,
                            restriction_rows(),
                            ap,
                            coarse_rows(),
                            interpolation.data(),
                            ap_values.data(),
                            nullptr,
                            p,
                            restriction_.value_index.data(),
                            turns_signs ? scales : nullptr});
}

}  // namespace cudamanaged
