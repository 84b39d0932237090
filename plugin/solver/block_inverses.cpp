#include "solver/block_inverses.hpp"

#include <limits>

#include "solver/builder.hpp"

namespace cudamanaged {

BlockInverses::BlockInverses(const DevicePtr& device, std::vector<Index> sizes, std::size_t rows)
    : sizes_(std::move(sizes)) {
  const auto even = static_cast<std::size_t>(sizes_.front());
  blocks_ = {rows / even, rows, rows * even, static_cast<std::int32_t>(even)};
  if (sizes_.size() > 1) list_blocks(device);
  values_ = {device, MemoryKind::device, blocks_.values};
}

void BlockInverses::list_blocks(const DevicePtr& device) {
  std::vector<DiagonalBlocks::Block> list;
  std::vector<std::int32_t> of_row;
  blocks_.values = 0;
  for (const Index size : sizes_) {
    list.push_back({static_cast<std::int32_t>(of_row.size()), static_cast<std::int32_t>(size), blocks_.values});
    of_row.insert(of_row.end(), size, static_cast<std::int32_t>(list.size() - 1));
    blocks_.values += static_cast<std::size_t>(size) * size;
  }
  list_ = {device, list, "matrix indices"};
  of_row_ = {device, of_row, "matrix indices"};
  blocks_.count = list.size();
  blocks_.list = list_.data();
  blocks_.of_row = of_row_.data();
}

bool BlockInverses::compute(const Engine& engine, const ValueRows& pattern, const Scalar* values) {
  if (blocks_.rows == 0) return true;
  Queue& queue = engine.device->queue;
  launch_for_each(queue, TakeDiagonalBlocks{{}, blocks_.rows, blocks_, pattern, values, values_.data()});
  const Arena::Scope room(engine.device->arena);
  const InvertDiagonalBlocks inversion{{},
                                       blocks_.count,
                                       blocks_,
                                       std::numeric_limits<Real>::epsilon(),
                                       values_.data(),
                                       room.take<std::int32_t>(blocks_.rows)};
  return launch_reduce(queue, engine.mailbox, inversion).at[0] == 0;
}

OperatorPtr BlockInverses::product(const Engine& engine, BuiltIn& built_in, bool transposed) const {
  built_in.add(serial_number_, transposed);
  return operator_of(
      engine, blocks_.rows, static_cast<double>(2 * blocks_.values - blocks_.rows),
      [this, engine, transposed](const Columns& columns) {
        for (int k = 0; k < columns.count; ++k)
          engine.run(columns.gate(k),
                     MultiplyDiagonalBlocks{
                         {}, blocks_.rows, blocks_, values_.data(), transposed, columns.only(k).x, columns.only(k).y});
      });
}

OperatorPtr build(const node::PointBlocks& blocks, Site& site) {
  struct Kept {
    BlockInverses inverses;
    std::optional<std::uint64_t> filled_at = std::nullopt;
    bool is_sound = false;
  };
  if (site.size == 0) return scaling_by(site.engine, 0, nullptr);
  const Hash key =
      mix(site.supply.versions(blocks.matrix).slot, blocks.set_up ? site.supply.versions(blocks.set_up).slot : 0);
  Kept& kept = site.kept(key, mix(site.size, blocks.sizes ? site.supply.versions(blocks.sizes).pattern : 0), [&] {
    std::vector<Index> sizes{blocks.even_size};
    if (blocks.sizes) {
      const std::vector<std::int32_t> listed = site.download(blocks.sizes);
      sizes.assign(listed.begin(), listed.end());
    }
    if (*std::max_element(sizes.begin(), sizes.end()) > BlockInverses::largest_block)
      throw Refusal{"a point block is very large"};
    return Kept{{site.engine.device, std::move(sizes), site.size}};
  });
  if (site.is_due(blocks.set_up, blocks.lag, kept.filled_at)) {
    kept.is_sound = false;
    const Supply::Entries entries = site.supply.entries(blocks.matrix);
    kept.is_sound = kept.inverses.compute(site.engine, {{entries.pattern.view(), 1}}, entries.values);
  }
  if (!kept.is_sound) throw Refusal{"a point block is singular"};
  return kept.inverses.product(site.engine, site.built_in, blocks.transposed);
}

}  // namespace cudamanaged
