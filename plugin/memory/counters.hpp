#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace cudamanaged {

/// What -cudamanaged_view reports. Names are string literals.
struct Counters {
  using Count = std::uint64_t;
  using ByName = std::map<std::string_view, Count>;

  Count launches = 0;
  Count verified_launches = 0;
  Count unverified_launches = 0;
  Count graphs = 0;  ///< Recorded.
  Count stream_waits = 0;
  Count device_waits = 0;
  Count signal_waits = 0;  ///< For a kernel's own signal, or for a mark.
  Count allocations = 0;   ///< From the runtime; blocks that the pool hands out again are not counted.
  Count frees = 0;
  Count bytes_in_use = 0;
  Count peak_bytes = 0;  ///< In use and cached together.
  Count copied_to_device = 0;
  Count copied_to_host = 0;
  Count prefetched_to_device = 0;
  Count prefetched_to_host = 0;
  Count refused_prefetches = 0;
  ByName host_operations;
  ByName bytes_moved_by;  ///< Copied and prefetched, by the operation that asked.
  ByName spmv_kernels;

  Count waits() const { return stream_waits + device_waits + signal_waits; }
  Count copied() const { return copied_to_device + copied_to_host; }
  Count prefetched() const { return prefetched_to_device + prefetched_to_host; }
};

}  // namespace cudamanaged
