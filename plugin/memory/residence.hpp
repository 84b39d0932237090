#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/runtime.hpp"

namespace cudamanaged {

/// An estimate of where a managed array's pages are, from the uses that we see. CUDA has no call that tells.
class Residence {
 public:
  Residence() = default;
  /// Without a side, the pages are nowhere yet, or nobody knows.
  Residence(std::size_t bytes, std::optional<Side> side) : bytes_(bytes), all_on_(side) {
    if (side) on(*side) = bytes;
  }

  std::optional<Side> all_on() const { return all_on_; }
  /// Every page has a copy on each side.
  bool is_on_both() const { return is_on_both_; }
  void copy_all(Side to) {
    move_all(to);
    is_on_both_ = true;
  }
  /// Returns the bytes that change side.
  std::size_t move_all(Side to) {
    const std::size_t moved = is_on_both_ ? 0 : on(other(to));
    *this = {bytes_, to};
    return moved;
  }
  /// A touch of a few bytes moves at least a page. Returns the bytes that change side.
  std::size_t move_part(Side to, std::size_t bytes) {
    constexpr std::size_t page = 4096;
    const bool is_free = is_on_both_;
    if (is_free) move_all(other(to));
    const std::size_t moved = std::min(on(other(to)), std::max(bytes, page));
    on(other(to)) -= moved;
    on(to) += moved;
    if (all_on_ != to) all_on_.reset();
    return is_free ? 0 : moved;
  }

 private:
  std::size_t& on(Side side) { return bytes_on_[static_cast<std::size_t>(side)]; }

  std::size_t bytes_ = 0;
  std::optional<Side> all_on_;
  std::array<std::size_t, 2> bytes_on_{};
  bool is_on_both_ = false;
};

}  // namespace cudamanaged
