#include "kernels/core/signal.hpp"

#include <algorithm>

namespace cudamanaged {

Mailbox::Mailbox(const DevicePtr& device)
    : device_(device),
      words_(device, MemoryKind::pinned, Signal::max_words),
      arrivals_(device, std::vector<unsigned>(Signal::counters), "start-up"),
      partial_results_(device, MemoryKind::device, (max_blocks + 1) * max_partial_bytes) {}

Signal Mailbox::next_signal() {
  if (tag_ == 0) {
    // Tags start or wrap here, so no word may show one from before. Every earlier signal has been received.
    std::fill_n(words_.data(), words_.size(), 0);
    ++tag_;
  }
  return {words_.data(), arrivals_.data(), tag_++};
}

void Mailbox::receive_words(void* to, int count) {
  device_->queue.wait_for_signal(words_.data(), count, tag_ - 1);
  for (int k = 0; k < count; ++k) {
    const auto piece = static_cast<std::uint32_t>(words_.data()[k] >> 32);
    std::memcpy(static_cast<std::byte*>(to) + k * sizeof(piece), &piece, sizeof(piece));
  }
}

}  // namespace cudamanaged
