#include "mat/storage/relaxation.hpp"

#include <algorithm>

#include "mat/storage/identity.hpp"
#include "mat/storage/inodes.hpp"

namespace cudamanaged {

std::shared_ptr<Relaxation> Relaxation::of(SeqMatrix& matrix, const SorSettings& settings) {
  if (matrix.csr().rows != matrix.csr().columns || matrix.entries() == 0) return nullptr;
  const bool is_plain = settings.omega == 1 && settings.shift == 0;
  if (has_blocks(matrix.mat()) && (!is_plain || matrix.block() > InNode::max_rows)) return nullptr;
  const bool by_inodes = !settings.by_colours && is_plain && inode_starts(matrix.mat());
  std::shared_ptr<Relaxation>& kept = matrix.relaxations[settings.by_colours ? 1 : 0];
  if (!kept || (kept->sweeps_ && kept->has_inodes_ != by_inodes)) {
    kept.reset();
    kept.reset(new Relaxation(matrix, settings.by_colours, by_inodes));
  }
  if (!kept->sweeps_) return nullptr;
  const std::tuple wanted(matrix.version(), settings.omega, settings.shift);
  if (kept->filled_for_ != wanted) {
    kept->filled_for_.reset();
    Operation operation("MatSOR", {}, Side::device);
    kept->is_sound_ = kept->sweeps_->take_values(context().mailbox, matrix.read(operation), matrix.entries(),
                                                 100 * PETSC_MACHINE_EPSILON, settings.omega, settings.shift);
    operation.finish(kept->rows().rows);
    kept->filled_for_ = wanted;
  }
  return kept->is_sound_ ? kept : nullptr;
}

Relaxation::Relaxation(SeqMatrix& matrix, bool by_colours, bool by_inodes) : has_inodes_(by_inodes) {
  const DevicePtr& device = context().device;
  const DeviceCsr& indices = matrix.device_indices();
  const Order order = by_colours ? order_by_colour(device, indices.view()) : Order();
  std::optional<SquarePattern> pattern = SquarePattern::permuted(device, indices, order, order, false);
  if (!pattern) return;
  if (matrix.block() > 1) {
    sweeps_ = ScaledSweeps::of_blocks(device, {{pattern->indices().view(), matrix.block()}},
                                      pattern->value_index().data(), false, order, order);
  } else {
    sweeps_.emplace(device, std::move(*pattern), compose(device, {}, order), order,
                    by_inodes ? inodes_of(matrix.mat()) : std::vector<InNode>());
  }
  sweeps_->allow_inverses();
  if (sweeps_->sweeps().has_narrow_levels()) device->counters.narrow_levels["SOR"] = sweeps_->sweeps().levels();
}

}  // namespace cudamanaged
