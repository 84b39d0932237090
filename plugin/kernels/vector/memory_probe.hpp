#pragma once

#include "runtime/runtime.hpp"

namespace cudamanaged {

/// How fast a kernel streams through each kind of memory, in bytes a second.
struct MemoryRates {
  double device;
  double managed;

  /// A bus is ten or more times slower than a GPU's own memory, and a migrated array about as fast.
  bool managed_stays_on_host() const { return 3 * managed < device; }
};

/// Takes a few milliseconds, and frees what it allocates. No managed memory may be in use by a kernel.
MemoryRates measure_memory(Runtime& runtime);

}  // namespace cudamanaged
