#include "mat/storage/host_work.hpp"

#include "mat/storage/seq_matrix.hpp"

namespace cudamanaged {
namespace {

void prepare(Mat part, const char* name, bool sparse, bool writes) {
  if (!part || !spare_pointer(part) || !is_ours(part)) return;
  SeqMatrix::of(part).before_host_use(name, sparse);
  if (writes) SeqMatrix::of(part).before_host_write();
}

}  // namespace

HostWork::HostWork(Mat mat, const char* name, Touch touch) : name_(name), sparse_(touch != Touch::all) {
  Device& device = *context().device;
  // Multigrid leaves most ranks an empty coarsest matrix, whose factorisation is no work.
  if (mat->rmap->N != 0) ++device.counters.host_operations[name];
  // On class L even the user's own kernels close managed memory to the host.
  const bool fills = touch == Touch::fills;
  if (device.platform.limited() && (!innermost_ || device.queue.busy()) &&
      (device.shared_kind() == MemoryKind::managed || !device.shared_buffers.empty())) {
    fills ? device.queue.drain_for_fill() : device.queue.drain();
  }
  if (distribution_of(mat) == Distribution::sequential) {
    prepare(mat, name, sparse_, fills);
  } else {
    for (Mat part : parts_of(mat)) prepare(part, name, sparse_, fills);
  }
  innermost_ = this;
}

void HostWork::before_array_access(Mat part, bool writes) {
  if (innermost_) {
    prepare(part, innermost_->name_, innermost_->sparse_, false);
  } else {
    const HostWork work(part, "MatSeqAIJGetArray");
  }
  if (!writes || !spare_pointer(part)) return;
  SeqMatrix::of(part).before_host_write();
  SeqMatrix::of(part).watch.assume_changed();
  SeqMatrix::of(part).set_only_ours(false);
}

}  // namespace cudamanaged
