#pragma once

#include <cstddef>
#include <cstdint>

namespace cudamanaged {

/// Tells whether an array on the host has changed, at about the rate at which a core reads memory.
std::uint64_t checksum_of_bytes(const void* start, std::size_t bytes);

template <class T>
std::uint64_t checksum_of(const T* array, std::size_t count) {
  return checksum_of_bytes(array, array ? count * sizeof(T) : 0);
}

}  // namespace cudamanaged
