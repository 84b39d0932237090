// The upkeep of a Buffer's second copy: making it, refreshing it, guarding it, and doing without it.
#include <unistd.h>

#include <cstring>

#include "memory/buffer.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

using Allowed = GuardedPages::Allowed;

/// Only whole pages can be pinned.
void* allocate_pages(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return std::aligned_alloc(page, (bytes + page - 1) / page * page);
}

}  // namespace

void Buffer::make_copy(Side side) {
  Copy& copy = copy_on(side);
  if (side == Side::device || shared_kind_) {
    copy.chunk = device_->pool.take(side == Side::device ? MemoryKind::device : *shared_kind_, bytes_);
    copy.start = copy.chunk.start;
    if (side == Side::host) device_->queue.wait();  // For the chunk's previous owner.
  } else {
    heap_copy_.reset(bytes_ < least_bytes_for_hints ? std::malloc(bytes_) : allocate_pages(bytes_));
    require(heap_copy_ != nullptr, Failure::out_of_memory, "Could not allocate ", bytes_, " bytes for a host copy");
    copy.start = static_cast<std::byte*>(heap_copy_.get());
  }
}

void Buffer::refresh_copy(const Visit& visit) {
  Copy& copy = copy_on(visit.side);
  if (!copy.start) make_copy(visit.side);
  if (home() == other(visit.side)) {
    if (visit.access != Access::write) transfer(visit.side, visit.offset, visit.bytes, visit.reason);
  } else if (!copy.current && !(visit.access == Access::write && visit.bytes == bytes_)) {
    transfer(visit.side, 0, bytes_, visit.reason);
    copy.current = true;
    close_pages();
  }
  if (guarded_ && visit.side == Side::host && visit.access != Access::read) guarded_->allow(Allowed::all);
}

void Buffer::transfer(Side to, std::size_t offset, std::size_t bytes, const char* reason) {
  if (guarded_ && to == Side::host) guarded_->allow(Allowed::all);
  if (guarded_ && to == Side::host && zeroed_) {
    std::memset(address(to) + offset, 0, bytes);
    return;
  }
  if (kept_) pin_host_copy();
  try {
    device_->queue.copy(address(to) + offset, address(other(to)) + offset, bytes, to, reason);
  } catch (const Error&) {
    close_pages();
    throw;
  }
  if (kept_ && has_device_pointer_ && to == Side::host) host_checksum_ = checksum();
}

void Buffer::adopt_device_write(const Visit& visit) {
  if (is_current(Side::device) || visit.bytes == bytes_) {
    release(visit);
  } else {
    transfer(Side::host, visit.offset, visit.bytes, visit.reason);
  }
}

void Buffer::close_pages() {
  if (!is_guarded() || held()) return;
  guarded_->allow(!is_current(Side::host)    ? Allowed::nothing
                  : is_current(Side::device) ? Allowed::reading
                                             : Allowed::all);
}

void Buffer::serve_unasked_touch(GuardedPages& pages) {
  constexpr const char* reason = "unasked access to matrix values";
  if (one_address_) {
    FaultTrap::stop(
        "a matrix's values were used through a pointer from before they moved to memory that kernels share. Get the "
        "pointer again after MatCUDAManagedGetCSR(), or run with -cudamanaged_memory managed. The calls that led "
        "here:");
  }
  if (is_current(Side::host)) return note_host_write();  // Reading was allowed.
  if (FaultTrap::touched_by_cuda()) {
    FaultTrap::stop(
        "CUDA was given a matrix's host values while only the device's were up to date. Get them with "
        "MatSeqAIJGetArrayRead() or its kin. The calls that led here:");
  }
  pages.refill([&](std::byte* to) { device_->queue.copy(to, address(Side::device), bytes_, Side::host, reason); });
  copy_on(Side::host).current = true;
  device_->counters.note_host_operation(reason, 0);
}

void Buffer::drop_device_copy() { device_->pool.give_back(std::exchange(copy_on(Side::device), {}).chunk); }

void Buffer::resize(std::size_t bytes) {
  if (one_address_ || !guarded_ || bytes == bytes_) return;
  refresh_copy({Side::host, Access::read, 0, bytes_, "matrix values"});
  drop_device_copy();
  zeroed_ = false;
  bytes_ = bytes;
  close_pages();
}

void Buffer::keep_only_mirror(const char* reason) {
  if (one_address_ || shadowed_ || borrowed() || !device_->settings.mirror) return;
  if (!shared_kind_) {
    refresh_copy({Side::device, Access::read, 0, bytes_, reason});
    const Pool::Chunk chunk = device_->pool.take(*device_->settings.mirror, capacity_);
    unpin_host_copy();
    copy_on(Side::host) = {chunk.start, false, chunk};
    shared_kind_ = device_->settings.mirror;
    device_->shared_buffers.insert(this);
    device_->queue.copy(chunk.start, address(Side::device), bytes_, Side::host, reason);
    copy_on(Side::host).current = true;
    if (guarded_) guarded_->allow(Allowed::nothing);  // Pointers to the old copy may still be about.
    bytes_ = capacity_;
  }
  if (!is_current(Side::host)) refresh_copy({Side::host, Access::read, 0, bytes_, reason});
  join_on_host_copy();
}

void Buffer::begin_shadow() {
  device_->queue.wait();
  const Pool::Chunk chunk = device_->pool.take(MemoryKind::device, bytes_);
  copy_on(Side::device) = {chunk.start, false, chunk};
  one_address_ = false;
  shadowed_ = true;
}

void Buffer::end_shadow(const char* reason) {
  if (!std::exchange(shadowed_, false)) return;
  // Even if the copy fails, the array is the only one again.
  const auto join = [](Buffer* buffer) { buffer->join_on_host_copy(); };
  const std::unique_ptr<Buffer, decltype(join)> on_exit(this, join);
  if (!is_current(Side::host)) transfer(Side::host, 0, bytes_, reason);
}

void Buffer::join_on_host_copy() {
  drop_device_copy();
  leased_ = false;
  copy_on(Side::host).current = true;
  copy_on(Side::device) = {address(Side::host), true};
  one_address_ = true;
}

}  // namespace cudamanaged
