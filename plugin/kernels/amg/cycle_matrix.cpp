#include "kernels/amg/cycle_matrix.hpp"

#include "kernels/amg/block_steps.hpp"
#include "kernels/amg/node_product.hpp"

namespace cudamanaged {

CycleMatrix::CycleMatrix(DevicePtr device, std::shared_ptr<DevicePattern> pattern, std::optional<NodePattern> nodes,
                         bool full_precision)
    : device_(std::move(device)), pattern_(std::move(pattern)), nodes_(std::move(nodes)) {
  const std::size_t count = nodes_ ? nodes_->view().entries() : pattern_->entries();
  narrow_ = {device_, MemoryKind::device, full_precision ? 0 : count};
  wide_ = {device_, MemoryKind::device, full_precision ? count : 0};
  if (pattern_) pattern_->rows();  // New values need the indices, which planning would drop.
  if (!nodes_) pattern_->plan();
}

void CycleMatrix::widen() {
  const std::size_t count = entries();
  narrow_ = {};
  wide_ = {device_, MemoryKind::device, count};
  transposed_.reset();
}

Slabs::Range CycleMatrix::spare_memory() const {
  if (wide_.size() > 0) return {reinterpret_cast<std::byte*>(wide_.data()), wide_.size() * sizeof(Scalar)};
  return {reinterpret_cast<std::byte*>(narrow_.data()), narrow_.size() * sizeof(float)};
}

void CycleMatrix::scale(const Scalar* unscaled, EntryScaling scaling) {
  is_transpose_current_ = false;
  scaling.scaled = values();
  nodes_ ? launch_for_rows(device_->queue, ScaleBlocks{OverBlockColumns(nodes_->view()), unscaled, scaling})
         : launch_for_rows(device_->queue, ScaleEntries{OverEachEntry(SplitRows{{rows(), unscaled}}), scaling});
}

const RearrangedPattern& CycleMatrix::transposed_pattern() {
  return transposed_pattern_ ? *transposed_pattern_ : transposed_pattern_.emplace(transpose(device_, rows()));
}

void CycleMatrix::prepare_transpose() {
  if (nodes_) return nodes_->prepare_transpose(device_);
  if (is_transpose_current_) return;
  const RearrangedPattern& flipped = transposed_pattern();
  if (!transposed_)
    transposed_ =
        std::make_unique<CycleMatrix>(device_, pattern_of(device_, flipped.pattern), std::nullopt, wide_.size() > 0);
  launch_for_each(device_->queue,
                  TransposeValues{entries(), values(), transposed_->values(), flipped.value_index.data()});
  is_transpose_current_ = true;
}

void CycleMatrix::multiply(Gate* gate, const Scalar* v, const Blend& blend, bool transposed) const {
  const Steered<PlainBlend> step{{blend}, {}, gate};
  const CycleMatrix& matrix = transposed && !nodes_ ? *transposed_ : *this;
  const auto run = [&](const auto* stored) {
    using Value = std::decay_t<decltype(*stored)>;
    if (!nodes_) return matrix.pattern_->plan().multiply(stored, v, step);
    launch(device_->queue,
           NodeProduct<Value>{
               step, transposed ? nodes_->transpose_of(stored) : BlockValues<Value>{nodes_->view(), stored}, v});
  };
  matrix.narrow_.size() > 0 ? run(matrix.narrow_.data()) : run(matrix.wide_.data());
}

}  // namespace cudamanaged
