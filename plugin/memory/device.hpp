#pragma once

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "memory/arena.hpp"

namespace cudamanaged {

class Buffer;

struct DeviceSettings {
  MemoryKind kind = MemoryKind::managed;
  std::optional<std::size_t> pool_limit;  ///< Bytes that all sharers keep for reuse; by default an eighth of the GPU.
  std::size_t sharers = 1;                ///< The ranks that use this GPU.
  bool sync_device = false;               ///< Wait for every stream before touching an array that the user can reach.
  bool verify = false;                    ///< Kernels are repeated on the host.
  const Stream* peer_stream = nullptr;
  /// With device memory, the kind of a host copy that kernels can reach too. Without one, host copies are on the heap.
  std::optional<MemoryKind> mirror = std::nullopt;
  bool managed_stays_on_host = false;  ///< Kernels reach managed memory across the bus.
  bool shadows_lent_arrays = false;    ///< A lent array across the bus is copied to the device for a call's length.
};

/// One rank's runtime, queue and pool. Whatever holds memory shares ownership, so exit order does not matter.
struct Device {
  Device(std::unique_ptr<Runtime> backend, const DeviceSettings& chosen)
      : runtime(std::move(backend)),
        platform(runtime->platform()),
        settings(chosen),
        kind(settings.kind),
        sync_device(settings.sync_device || platform.limited()),
        queue(*runtime, counters, settings.peer_stream, sync_device),
        pool(*runtime, queue, counters, settings.pool_limit.value_or(platform.memory_bytes / 8) / settings.sharers,
             settings.verify),
        arena(pool, std::min(std::size_t{4} << 20, platform.memory_bytes / 256)) {}

  /// Whether the arrays we allocate have the same address on both sides.
  bool one_address() const { return kind != MemoryKind::device; }
  /// The kind of the arrays that we hand to the user's host code and kernels alike.
  MemoryKind shared_kind() const { return settings.mirror.value_or(kind); }

  const std::unique_ptr<Runtime> runtime;
  const Platform& platform;
  const DeviceSettings settings;
  const MemoryKind kind;
  const bool sync_device;
  Counters counters;
  Queue queue;
  Pool pool;
  Arena arena;
  std::unordered_set<const Buffer*> shared_buffers;  ///< The buffers that have managed or pinned memory.
};

using DevicePtr = std::shared_ptr<Device>;

}  // namespace cudamanaged
