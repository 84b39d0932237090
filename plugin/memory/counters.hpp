#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "runtime/runtime.hpp"

namespace cudamanaged {

/// What -cudamanaged_view reports. Names are string literals.
struct Counters {
  using Count = std::uint64_t;
  using ByName = std::map<std::string_view, Count>;

  /// Bytes that change side with no copy or prefetch of ours.
  struct Traffic {
    Count to_device = 0;
    Count to_host = 0;
    ByName by_cause;

    void add(Side to, Count bytes, const char* cause) {
      if (bytes == 0) return;
      (to == Side::host ? to_host : to_device) += bytes;
      by_cause[cause] += bytes;
    }
    Count total() const { return to_device + to_host; }
  };

  Count launches = 0;
  Count verified_launches = 0;
  Count unverified_launches = 0;
  Count graphs = 0;  ///< Graphs that were recorded.
  Count stream_waits = 0;
  Count device_waits = 0;
  Count signal_waits = 0;  ///< Waits for a kernel's own signal, or for a mark.
  Count allocations = 0;   ///< From the runtime; blocks that the pool hands out again are not counted.
  Count frees = 0;
  Count bytes_in_use = 0;
  Count most_bytes_in_use = 0;
  Count peak_bytes = 0;  ///< In use and cached together.
  Count copied_to_device = 0;
  Count copied_to_host = 0;
  Count prefetched_to_device = 0;
  Count prefetched_to_host = 0;
  Count refused_prefetches = 0;
  Count remade_patterns = 0;  ///< New matrices with the sizes of an earlier one.
  Traffic paged;              ///< An estimate: managed pages that the driver moves on demand.
  Traffic in_place;           ///< An estimate: kernels' reads and writes of arrays in the host's memory.
  Traffic messages;           ///< Through the pinned buffers that MPI is given.
  ByName host_operations;
  ByName host_bytes;      ///< An estimate of the bytes that those operations worked on.
  ByName bytes_moved_by;  ///< Copied and prefetched, by the operation that asked.
  ByName spmv_kernels;
  ByName narrow_levels;  ///< The levels of the latest sweep of each kind that had many, with few rows in each.

  void note_host_operation(const char* name, Count bytes) {
    ++host_operations[name];
    if (bytes > 0) host_bytes[name] += bytes;
  }
  Count waits() const { return stream_waits + device_waits + signal_waits; }
  Count copied() const { return copied_to_device + copied_to_host; }
  Count prefetched() const { return prefetched_to_device + prefetched_to_host; }
};

}  // namespace cudamanaged
