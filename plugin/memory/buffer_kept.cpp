// The upkeep of a Buffer whose host copy the program has a pointer to.
#include "memory/buffer.hpp"
#include "memory/checksum.hpp"

namespace cudamanaged {

void Buffer::keep(Upkeep upkeep, const char* reason) {
  if (borrowed()) return;  // Its owner can reach it already.
  if (!one_address_) write_back(reason);
  leased_ = false;
  if (is_guarded()) guarded_->allow(GuardedPages::Allowed::all);
  const bool is_new = !std::exchange(kept_, upkeep);
  if (crosses_for_each_visit()) copy_on(Side::device).current = false;
  if (is_new && has_device_pointer_ && !one_address_) host_checksum_ = checksum();
}

void Buffer::note_device_pointer() {
  has_device_pointer_ = true;
  collapse_pages(Side::device);  // The program's kernels would fault on each duplicated page that they write.
}

bool Buffer::may_have_new_host_values() {
  if (!kept_ || !is_current(Side::host)) return false;
  if (!has_device_pointer_ || one_address_) return true;
  const std::size_t now = checksum();
  return std::exchange(host_checksum_, now) != now;
}

std::size_t Buffer::checksum() const { return checksum_of_bytes(address(Side::host), bytes_); }

void Buffer::begin_counting_as_kept() {
  kept_ = Upkeep::by_buffer;
  copy_on(Side::device).current = false;
}

void Buffer::end_counting_as_kept(const char* reason) {
  const auto reset = [](Buffer* buffer) {
    buffer->kept_.reset();
    buffer->has_device_pointer_ = buffer->leased_ = false;
    buffer->copy_on(Side::host).current = true;
  };
  const std::unique_ptr<Buffer, decltype(reset)> on_exit(this, reset);
  write_back(reason);
}

void Buffer::begin_lease() {
  if (may_have_new_host_values()) copy_on(Side::device).current = false;
  leased_ = true;
}

void Buffer::end_lease(const char* reason) {
  if (!std::exchange(leased_, false) || one_address_) return;
  write_back(reason);
  if (crosses_for_each_visit()) copy_on(Side::device).current = false;
}

void Buffer::write_back(const char* reason) {
  if (is_current(Side::host)) return;
  if (!address(Side::host)) make_copy(Side::host);
  transfer(Side::host, 0, bytes_, reason);
  copy_on(Side::host).current = true;
}

// Pinning takes as long as a copy or two, so an array that crosses only once is spared it.
void Buffer::pin_host_copy() {
  constexpr int transfers_unpinned = 1;
  const bool is_own = !shared_kind_ && (heap_copy_ || guarded_);
  if (!is_own || capacity_ < least_bytes_for_hints || kept_transfers_ > transfers_unpinned) return;
  if (kept_transfers_++ == transfers_unpinned) pinned_ = device_->runtime->pin(address(Side::host), capacity_);
}

void Buffer::unpin_host_copy() noexcept {
  if (std::exchange(pinned_, false)) device_->runtime->unpin(address(Side::host));
}

}  // namespace cudamanaged
