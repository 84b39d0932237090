#pragma once

#include <optional>

#include "memory/pool.hpp"

namespace cudamanaged {

struct DeviceSettings {
  MemoryKind kind = MemoryKind::managed;
  std::optional<std::size_t> pool_limit;  ///< Bytes kept for reuse; by default an eighth of the device's memory.
  bool sync_device = false;               ///< Wait for every stream before touching an array that the user can reach.
  bool verify = false;                    ///< Kernels are repeated on the host.
  const Stream* peer_stream = nullptr;
};

/// One rank's runtime, queue and pool. Whatever holds memory shares ownership, so exit order does not matter.
struct Device {
  Device(std::unique_ptr<Runtime> backend, const DeviceSettings& settings)
      : runtime(std::move(backend)),
        platform(runtime->platform()),
        kind(settings.kind),
        sync_device(settings.sync_device || platform.limited()),
        queue(*runtime, counters, settings.peer_stream),
        pool(*runtime, queue, counters, settings.pool_limit.value_or(platform.memory_bytes / 8), settings.verify) {}

  /// Whether the arrays we allocate have the same address on both sides.
  bool one_address() const { return kind != MemoryKind::device; }
  /// Waits for our work, and for as much of the user's as we promise to see.
  void wait_for_user() { sync_device ? queue.drain() : queue.wait(); }

  const std::unique_ptr<Runtime> runtime;
  const Platform& platform;
  const MemoryKind kind;
  const bool sync_device;
  Counters counters;
  Queue queue;
  Pool pool;
};

using DevicePtr = std::shared_ptr<Device>;

}  // namespace cudamanaged
