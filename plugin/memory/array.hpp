#pragma once

#include <utility>
#include <vector>

#include "memory/device.hpp"

namespace cudamanaged {

/// Typed memory from the pool that only the plugin sees: indices, scratch space, message buffers.
template <class T>
class Array {
 public:
  Array() = default;
  Array(DevicePtr device, MemoryKind kind, std::size_t size, Pool::Source source = Pool::Source::any)
      : device_(std::move(device)),
        chunk_(device_->pool.take(kind, checked_bytes(size, sizeof(T)), source)),
        size_(size) {}
  /// In device memory.
  Array(const DevicePtr& device, const T* values, std::size_t size, const char* reason)
      : Array(device, MemoryKind::device, size) {
    device->queue.copy(data(), values, size * sizeof(T), Side::device, reason);
  }
  Array(const DevicePtr& device, const std::vector<T>& values, const char* reason)
      : Array(device, values.data(), values.size(), reason) {}
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() {
    if (device_) device_->pool.give_back(chunk_);
  }

  T* data() const { return reinterpret_cast<T*>(chunk_.start); }
  std::size_t size() const { return size_; }
  /// Waits for the queue.
  void download(T* to, std::size_t count, const char* reason) const {
    if (count > 0) device_->queue.copy(to, data(), count * sizeof(T), Side::host, reason);
  }

 private:
  void swap(Array& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(chunk_, other.chunk_);
    std::swap(size_, other.size_);
  }

  DevicePtr device_;
  Pool::Chunk chunk_;
  std::size_t size_ = 0;
};

/// One value from device memory. Waits for the queue.
template <class T>
T read_back(Queue& queue, const T* place, const char* reason) {
  T value{};
  queue.copy(&value, place, sizeof(T), Side::host, reason);
  return value;
}

}  // namespace cudamanaged
