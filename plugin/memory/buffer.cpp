#include "memory/buffer.hpp"

#include <cstring>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

using Kind = PointerInfo::Kind;

Side other(Side side) { return side == Side::host ? Side::device : Side::host; }

Kind classify_range(Device& device, const std::byte* start, std::size_t bytes) {
  if (bytes == 0) return Kind::pinned;  // Nothing to reach, so either side will do.
  const PointerInfo first = device.runtime->classify(start);
  const PointerInfo last = device.runtime->classify(start + bytes - 1);
  require(first.kind == last.kind, Failure::bad_argument, "The array is too short: its allocation ends within the ",
          bytes, " bytes that are needed");
  const bool tied_to_gpu = first.kind == Kind::device || first.kind == Kind::managed;
  require(!tied_to_gpu || first.device == device.platform.device, Failure::bad_argument, "The array belongs to GPU ",
          first.device, " but this rank uses GPU ", device.platform.device,
          ". Allocate it there, or choose its GPU with -device_select");
  return first.kind;
}

}  // namespace

Buffer Buffer::allocate(const DevicePtr& device, std::size_t bytes) { return {device, bytes}; }
Buffer Buffer::borrow(const DevicePtr& device, void* start, std::size_t bytes) { return {device, start, bytes, true}; }
Buffer Buffer::track(const DevicePtr& device, void* start, std::size_t bytes) { return {device, start, bytes, false}; }
Buffer Buffer::pair(const DevicePtr& device, void* on_host, void* on_device, std::size_t bytes) {
  return {device, on_host, bytes, false, on_device};
}

Buffer::Buffer(DevicePtr device, std::size_t bytes)
    : device_(std::move(device)),
      bytes_(bytes),
      block_(device_->pool.take(device_->kind, bytes)),
      one_address_(device_->one_address() || bytes == 0),
      managed_(device_->kind == MemoryKind::managed),
      pages_(block_.pages),
      // The block's previous owner may have left work in the queue.
      last_write_(device_->queue.epoch()),
      last_use_(last_write_) {
  copies_[index(Side::device)] = {block_.start, true};
  if (one_address_) copies_[index(Side::host)] = {block_.start, true};
}

Buffer::Buffer(const DevicePtr& device, void* start, std::size_t bytes, bool borrowed, void* second_copy)
    : device_(device), bytes_(bytes) {
  auto* const array = static_cast<std::byte*>(start);
  const Kind kind = second_copy ? Kind::heap : classify_range(*device, array, bytes);
  copies_[index(Side::device)].start = static_cast<std::byte*>(second_copy);
  if (borrowed) borrowed_ = kind;
  one_address_ = kind == Kind::managed || kind == Kind::pinned;
  managed_ = kind == Kind::managed;
  // Residency cannot be queried, and arrays are lent to keep them on the GPU.
  if (borrowed) pages_ = Side::device;
  if (kind != Kind::device) copies_[index(Side::host)] = {array, true};
  if (kind != Kind::heap) copies_[index(Side::device)] = {array, true};
}

Buffer::~Buffer() {
  // The array goes back to its owner, who may free it.
  if (borrowed() && stream_ordered_ && last_use_ == device_->queue.epoch()) device_->queue.wait_if_alive();
  block_.pages = pages_;
  device_->pool.give_back(block_);
}

std::optional<Side> Buffer::home() const {
  if (borrowed_) return *borrowed_ == Kind::heap ? Side::host : Side::device;
  if (holds_[0] + holds_[1] > 0) return first_holder_;
  return std::nullopt;
}

void Buffer::hold(Side side) {
  if (holds_[0] + holds_[1] == 0) first_holder_ = side;
  ++holds_[index(side)];
}

void Buffer::let_go(Side side) {
  // PETSc sometimes gets an array, places another, and restores that one.
  if (holds_[index(side)] > 0) --holds_[index(side)];
}

bool Buffer::still_allocated() const {
  if (!borrowed_ || *borrowed_ == Kind::heap || bytes_ == 0) return true;
  return device_->runtime->classify(address(Side::device)).kind == *borrowed_;
}

std::byte* Buffer::acquire(const Visit& visit) {
  if (visit.bytes > 0) {
    const bool pages_moving = managed_ && move_pages(visit);
    if (needs_drain() && !visit.caught_up) {
      device_->queue.drain();
    } else if (visit.side == Side::host && one_address_ && (pages_moving || host_must_wait(visit))) {
      device_->queue.wait();
    }
  }
  if (!one_address_) refresh_copy(visit);
  std::byte* const start = address(visit.side);
  return start ? start + visit.offset : nullptr;
}

bool Buffer::host_must_wait(const Visit& visit) const {
  const Queue& queue = device_->queue;
  const bool our_work = (visit.access == Access::read ? last_write_ : last_use_) == queue.epoch();
  const bool unseen_work = (borrowed() || queue.has_peer() || holds_[index(Side::device)] > 0) && !visit.caught_up;
  const bool any_kernel_forbids = managed_ && device_->platform.limited();
  return our_work || unseen_work || any_kernel_forbids;
}

bool Buffer::move_pages(const Visit& visit) {
  if (pages_ == visit.side) return false;
  if (visit.sparse) {
    pages_.reset();
    return false;
  }
  pages_ = visit.side;
  return device_->queue.prefetch(address(visit.side), bytes_, visit.side, visit.reason);
}

void Buffer::refresh_copy(const Visit& visit) {
  Copy& copy = copies_[index(visit.side)];
  if (!copy.start && visit.side == Side::device) {
    block_ = device_->pool.take(MemoryKind::device, bytes_);
    copy.start = block_.start;
  } else if (!copy.start) {
    host_copy_.reset(std::malloc(bytes_));
    require(host_copy_ != nullptr, Failure::out_of_memory, "Could not allocate ", bytes_, " bytes for a host copy");
    copy.start = static_cast<std::byte*>(host_copy_.get());
  }

  if (home() == other(visit.side)) {
    if (visit.access != Access::write) transfer(visit.side, visit.offset, visit.bytes, visit.reason);
  } else if (!copy.current && !(visit.access == Access::write && visit.bytes == bytes_)) {
    transfer(visit.side, 0, bytes_, visit.reason);
    copy.current = true;
  }
}

void Buffer::release(const Visit& visit) {
  const bool wrote = visit.access != Access::read;
  if (visit.side == Side::device) {
    last_use_ = device_->queue.epoch();
    if (wrote) last_write_ = last_use_;
  }
  if (one_address_ || !wrote) return;
  const Side keeper = home().value_or(visit.side);
  if (keeper != visit.side) transfer(keeper, visit.offset, visit.bytes, visit.reason);
  copies_[index(keeper)].current = true;
  copies_[index(other(keeper))].current = false;
}

void Buffer::fill_from_host(const void* values, std::size_t bytes, const char* reason) {
  if (bytes == 0) return;
  const Visit visit{one_address_ ? Side::host : Side::device, Access::write, 0, bytes_, reason, true};
  std::byte* const start = acquire(visit);
  if (one_address_) {
    std::memcpy(start, values, bytes);
    device_->counters.bytes_moved_by[reason] += bytes;
    device_->counters.copied_to_device += bytes;
  } else {
    device_->queue.copy(start, values, bytes, Side::device, reason);
  }
  release(visit);
}

void Buffer::note_host_write() {
  if (pages_ == Side::device) pages_.reset();
  release({Side::host, Access::update, 0, bytes_, ""});
}

void Buffer::adopt_device_write(const Visit& visit) {
  if (is_current(Side::device) || visit.bytes == bytes_) {
    release(visit);
  } else {
    transfer(Side::host, visit.offset, visit.bytes, visit.reason);
  }
}

void Buffer::transfer(Side to, std::size_t offset, std::size_t bytes, const char* reason) {
  device_->queue.copy(address(to) + offset, address(other(to)) + offset, bytes, to, reason);
}

}  // namespace cudamanaged
