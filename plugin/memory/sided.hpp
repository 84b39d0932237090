// Private arrays for operations that may run on either side.
#pragma once

#include "memory/array.hpp"

namespace cudamanaged {

/// Room for values that do not outlive an operation.
template <class T>
class Scratch {
 public:
  T* on(const DevicePtr& device, Side side, std::size_t size, MemoryKind kind = MemoryKind::device) {
    if (side == Side::host) {
      host_.resize(size);
      return host_.data();
    }
    if (device_.size() != size) device_ = {device, kind, size};
    return device_.data();
  }

 private:
  std::vector<T> host_;
  Array<T> device_;
};

/// Indices that are worked out when a side first needs them, and kept on that side alone.
class CachedIndices {
 public:
  template <class Make>
  const std::int32_t* on(const DevicePtr& device, Side side, const char* reason, const Make& make) {
    if (side == Side::host && !host_) host_ = make();
    if (side == Side::device && !device_) device_.emplace(device, make(), reason);
    return made_on(side);
  }
  bool has(Side side) const { return side == Side::host ? host_.has_value() : device_.has_value(); }
  void adopt(Array<std::int32_t> on_device) { device_ = std::move(on_device); }
  const std::int32_t* made_on(Side side) const {
    return side == Side::host ? host_.value().data() : device_.value().data();
  }

 private:
  std::optional<std::vector<std::int32_t>> host_;
  std::optional<Array<std::int32_t>> device_;
};

}  // namespace cudamanaged
