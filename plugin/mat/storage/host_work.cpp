#include "mat/storage/host_work.hpp"

#include "exec/array_requests.hpp"
#include "intrusions/seqaij_fields.hpp"
#include "mat/storage/halo.hpp"
#include "mat/storage/kept_values.hpp"
#include "mat/storage/seq_matrix.hpp"

namespace cudamanaged {
namespace {

void prepare(Mat part, const char* name, bool sparse, bool writes) {
  if (!part || !spare_pointer(part) || !is_ours(part)) return;
  SeqMatrix::of(part).before_host_use(name, sparse);
  if (writes) SeqMatrix::of(part).before_host_write();
}

/// On class L even the user's own kernels close managed memory to the host.
bool kernels_close_values(const Device& device) {
  return device.platform.limited() && (device.shared_kind() == MemoryKind::managed || !device.shared_buffers.empty());
}

/// As of the latest use on the device.
std::size_t bytes_of(Mat part) {
  const bool is_known = part && is_ours(part) && spare_pointer(part);
  return is_known ? SeqMatrix::of(part).known_entries() * (sizeof(Scalar) + sizeof(Index)) : 0;
}

}  // namespace

HostWork::HostWork(Mat mat, const char* name, Touch touch)
    : name_(name), sparse_(touch == Touch::few || touch == Touch::fills) {
  Device& device = *context().device;
  const std::array<Mat, 2> parts = sequential_parts_of(mat);
  // Multigrid leaves most ranks an empty coarsest matrix, whose factorisation is no work.
  if (mat->rmap->N != 0)
    device.counters.note_host_operation(name, sparse_ ? 0 : bytes_of(parts[0]) + bytes_of(parts[1]));
  const bool fills = touch == Touch::fills;
  if (kernels_close_values(device) && (!innermost_ || device.queue.busy())) device.queue.drain(fills);
  for (Mat part : parts) {
    if (touch == Touch::overwrites && part && is_ours(part)) SeqMatrix::of(part).discard_values();
    prepare(part, name, sparse_, fills);
  }
  innermost_ = this;
}

void HostWork::begin_fill(Mat mat) const {
  Device& device = *context().device;
  Counters::Count& calls = device.counters.host_operations[name_];
  const Queue* const closing_queue = kernels_close_values(device) ? &device.queue : nullptr;
  if (distribution_of(mat) == Distribution::parallel) Halo::of(mat).fill.begin(calls, closing_queue);
  for (Mat part : sequential_parts_of(mat)) {
    if (!part || !is_ours(part)) continue;
    SeqMatrix::of(part).fill.begin(calls, closing_queue);
    SeqMatrix::of(part).set_only_ours(false);
    watch_accessors(part, false);
  }
}

void HostWork::watch_accessors(Mat part, bool watches) {
  if (!has_blocks(part)) watch_array_access(part, watches ? before_array_access : nullptr);
}

void HostWork::before_array_access(Mat part, bool writes) {
  const auto lock = lock_host_access();
  if (innermost_) {
    prepare(part, innermost_->name_, innermost_->sparse_, false);
  } else {
    const HostWork work(part, has_blocks(part) ? "MatSeqBAIJGetArray" : "MatSeqAIJGetArray");
  }
  if (!innermost_ && !OwnRequest::active()) keep_values(part, writes ? Access::update : Access::read);
  if (!writes || !spare_pointer(part)) return;
  SeqMatrix::of(part).before_host_write();
  SeqMatrix::of(part).watch.assume_changed();
  SeqMatrix::of(part).set_only_ours(false);
}

}  // namespace cudamanaged
