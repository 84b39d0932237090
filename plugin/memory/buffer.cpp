// A Buffer's life, and who waits for what. buffer_copies.cpp has the upkeep of a second copy, buffer_kept.cpp that of
// a kept array, and buffer_pages.cpp the moves of managed pages.
#include "memory/buffer.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

using Kind = PointerInfo::Kind;

Kind classify_range(Device& device, const std::byte* start, std::size_t bytes) {
  if (bytes == 0) return Kind::pinned;  // Nothing to reach, so either side will do.
  const PointerInfo first = device.runtime->classify(start);
  const PointerInfo last = device.runtime->classify(start + bytes - 1);
  require(first.kind == last.kind, Failure::bad_argument, "The array is too short: its allocation ends within the ",
          bytes, " bytes that are needed");
  require(first.kind != Kind::device || first.device == device.platform.device, Failure::bad_argument,
          "The array belongs to GPU ", first.device, " but this rank uses GPU ", device.platform.device,
          ". Allocate it there, or choose its GPU with -device_select");
  return first.kind;
}

}  // namespace

Buffer Buffer::allocate(const DevicePtr& device, std::size_t bytes) { return {device, bytes, device->kind}; }
Buffer Buffer::allocate_shared(const DevicePtr& device, std::size_t bytes) {
  return {device, bytes, device->shared_kind()};
}
Buffer Buffer::guard(const DevicePtr& device, std::size_t bytes, std::size_t capacity, void* on_device) {
  return {device, bytes, capacity, on_device};
}
Buffer Buffer::borrow(const DevicePtr& device, void* start, std::size_t bytes) {
  return {device, start, bytes, Loan::borrowed};
}
Buffer Buffer::track(const DevicePtr& device, void* start, std::size_t bytes) {
  return {device, start, bytes, Loan::tracked};
}
Buffer Buffer::stage(const DevicePtr& device, void* start, std::size_t bytes) {
  return {device, start, bytes, Loan::staged};
}

Buffer::Buffer(DevicePtr device, std::size_t bytes, MemoryKind kind)
    : device_(std::move(device)),
      bytes_(bytes),
      one_address_(kind != MemoryKind::device || bytes == 0),
      // The chunk's previous owner may have left work in the queue.
      last_write_(device_->queue.epoch()),
      last_use_(last_write_) {
  const Pool::Chunk chunk = device_->pool.take(kind, bytes);
  copy_on(Side::device) = {chunk.start, true};
  copy_on(one_address_ ? Side::host : Side::device) = {chunk.start, true, chunk};
  residence_ = {bytes, chunk.pages};
  shared_kind_ = kind != MemoryKind::device ? kind : device_->settings.mirror;
  if (shared_kind_) device_->shared_buffers.insert(this);
}

Buffer::Buffer(DevicePtr device, std::size_t bytes, std::size_t capacity, void* on_device)
    : device_(std::move(device)), bytes_(bytes), capacity_(capacity) {
  guarded_.emplace(capacity, [this](GuardedPages& pages) { serve_unasked_touch(pages); });
  copy_on(Side::host) = {guarded_->start(), on_device == nullptr};
  copy_on(Side::device) = {static_cast<std::byte*>(on_device), on_device != nullptr};
  has_device_pointer_ = on_device != nullptr;
  close_pages();
}

Buffer::Buffer(const DevicePtr& device, void* start, std::size_t bytes, Loan loan) : device_(device), bytes_(bytes) {
  auto* const array = static_cast<std::byte*>(start);
  const Kind kind = classify_range(*device, array, bytes);
  if (loan != Loan::tracked) borrowed_ = kind;
  // Arrays are lent to keep them on the GPU.
  residence_ = {bytes, borrowed() ? std::optional(Side::device) : std::nullopt};
  if (kind != Kind::device) copy_on(Side::host) = {array, true};
  if (kind != Kind::heap) copy_on(Side::device) = {array, true};
  one_address_ = kind == Kind::managed || kind == Kind::pinned;
  if (!one_address_) return;
  shared_kind_ = kind == Kind::managed ? MemoryKind::managed : MemoryKind::pinned;
  device_->shared_buffers.insert(this);
  if (loan != Loan::staged || !wants_shadow()) return;
  staged_ = true;
  one_address_ = false;
  copy_on(Side::device) = {};
}

Buffer::~Buffer() {
  // The array goes back to its owner, who may free it.
  if (borrowed() && stream_ordered_ && last_use_ == device_->queue.epoch()) device_->queue.wait_if_alive();
  if (shared_kind_) device_->shared_buffers.erase(this);
  collapse_pages(Side::device);
  unpin_host_copy();
  copy_on(Side::host).chunk.pages = one_address_ ? residence_.all_on() : std::nullopt;
  for (const Copy& copy : copies_) device_->pool.give_back(copy.chunk);
}

std::optional<Side> Buffer::home() const {
  if (borrowed_ && !shadowed_ && !kept_) return lives_on_host() || staged_ ? Side::host : Side::device;
  if (crosses_for_each_visit()) return Side::host;
  if (held()) return first_holder_;
  return std::nullopt;
}

void Buffer::hold(Side side) {
  if (!held()) first_holder_ = side;
  ++holds_[index(side)];
}

void Buffer::let_go(Side side) {
  // PETSc sometimes gets an array, places another, and restores that one.
  if (holds_[index(side)] > 0) --holds_[index(side)];
  close_pages();
}

bool Buffer::still_allocated() const {
  if (!borrowed_ || *borrowed_ == Kind::heap || bytes_ == 0) return true;
  return device_->runtime->classify(origin()).kind == *borrowed_;
}

bool Buffer::across_bus() const {
  if (!one_address_ || bytes_ == 0) return false;
  return is_managed() ? device_->settings.managed_stays_on_host : device_->platform.discrete;
}

bool Buffer::overlaps(const void* start, std::size_t bytes) const {
  const auto* const first = static_cast<const std::byte*>(start);
  const std::byte* const ours = address(Side::host);
  return ours && std::less()(first, ours + bytes_) && std::less()(ours, first + bytes);
}

bool Buffer::has_alias() const {
  return std::any_of(device_->shared_buffers.begin(), device_->shared_buffers.end(), [this](const Buffer* buffer) {
    return buffer != this && buffer->overlaps(address(Side::host), bytes_);
  });
}

bool Buffer::is_managed_and_with_host(const Device& device, const void* address) {
  return std::any_of(device.shared_buffers.begin(), device.shared_buffers.end(),
                     [address](const Buffer* buffer) { return buffer->is_managed() && buffer->is_with_host(address); });
}

std::byte* Buffer::acquire(const Visit& visit) {
  latest_side_ = visit.side;
  const bool pages_moving = visit.bytes > 0 && one_address_ && is_managed() && move_pages(visit);
  const bool drains = visit.bytes > 0 && needs_drain() && !visit.caught_up;
  if (drains) device_->queue.drain();
  const bool is_unwatched = is_kept_in_step() && !leased_ && visit.side == Side::device;
  if (is_unwatched && may_have_new_host_values()) copy_on(Side::device).current = false;
  if (!one_address_) refresh_copy(visit);
  if (visit.bytes > 0 && visit.side == Side::host && !drains) {
    const bool any_kernel_forbids = is_managed() && device_->platform.limited();
    if (one_address_ && (pages_moving || host_must_wait(visit))) {
      device_->queue.wait();
    } else if (any_kernel_forbids && visit.wait != Wait::done) {
      device_->queue.drain(visit.wait == Wait::once_a_fill);
    }
  }
  std::byte* const start = address(visit.side);
  return start ? start + visit.offset : nullptr;
}

bool Buffer::host_must_wait(const Visit& visit) const {
  const Queue& queue = device_->queue;
  const bool our_work = (visit.access == Access::read ? last_write_ : last_use_) == queue.epoch();
  const bool unseen_work = (borrowed() || queue.has_peer() || holds_[index(Side::device)] > 0) && !visit.caught_up;
  return our_work || unseen_work;
}

void Buffer::count_crossing(const Visit& visit) const {
  if (visit.side == Side::host || !across_bus()) return;
  Counters::Traffic& traffic = device_->counters.in_place;
  if (visit.access != Access::write) traffic.add(Side::device, visit.bytes, visit.reason);
  if (visit.access != Access::read) traffic.add(Side::host, visit.bytes, visit.reason);
}

void Buffer::release(const Visit& visit) {
  const bool wrote = visit.access != Access::read;
  if (wrote) zeroed_ = false;
  if (wrote) latest_writer_ = visit.side;
  if (visit.side == Side::device) {
    last_use_ = device_->queue.epoch();
    if (wrote) last_write_ = last_use_;
  }
  if (one_address_ || !wrote) return;
  const Side keeper = home().value_or(visit.side);
  if (keeper != visit.side) transfer(keeper, visit.offset, visit.bytes, visit.reason);
  copy_on(keeper).current = true;
  copy_on(other(keeper)).current = false;
  if (is_kept_in_step() && !leased_) write_back(visit.reason);
  close_pages();
}

void Buffer::fill_from_host(const void* values, std::size_t bytes, const char* reason) {
  if (bytes == 0) return;
  const bool by_host = one_address_ || !address(Side::device);
  const Visit visit{by_host ? Side::host : Side::device, Access::write, 0, bytes_, reason, true};
  std::byte* const start = acquire(visit);
  if (by_host) {
    std::memcpy(start, values, bytes);
  } else {
    device_->queue.copy(start, values, bytes, Side::device, reason);
  }
  if (one_address_ && !(is_managed() && !across_bus())) {  // Pages that migrate are counted when they do.
    device_->counters.bytes_moved_by[reason] += bytes;
    device_->counters.copied_to_device += bytes;
  }
  release(visit);
}

void Buffer::note_host_write() {
  const Visit visit{Side::host, Access::update, 0, bytes_, "matrix values", true};
  if (one_address_ && is_managed() && (residence_.all_on() == Side::device || residence_.is_on_both()))
    move_pages(visit);
  release(visit);
}

}  // namespace cudamanaged
