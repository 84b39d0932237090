// Updates of a number that many threads share. A serial twin makes them as plain updates.
#pragma once

#include "kernels/core/scalar.hpp"

namespace cudamanaged {

/// Returns the number as it was.
template <class Number>
CUDAMANAGED_INLINE Number atomic_add(Number* shared, Number value) {
#if defined(__CUDA_ARCH__)
  return atomicAdd(shared, value);
#else
  const Number before = *shared;
  *shared += value;
  return before;
#endif
}

/// Reads first, so that threads with nothing to change do not queue for the address.
CUDAMANAGED_INLINE void atomic_max(std::int32_t* shared, std::int32_t value) {
  if (value <= *shared) return;
#if defined(__CUDA_ARCH__)
  atomicMax(shared, value);
#else
  *shared = value;
#endif
}

/// Stores the key if the slot holds zero. Returns what the slot held before.
CUDAMANAGED_INLINE unsigned long long atomic_claim(unsigned long long* slot, unsigned long long key) {
  if (const unsigned long long seen = *slot; seen != 0) return seen;
#if defined(__CUDA_ARCH__)
  return atomicCAS(slot, 0, key);
#else
  *slot = key;
  return 0;
#endif
}

}  // namespace cudamanaged
