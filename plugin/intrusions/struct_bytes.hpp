// Fields of PETSc's private structs, by offsets that a self-test has found.
#pragma once

#include <petscsys.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

namespace cudamanaged {

template <class T>
T read_at(const void* data, std::size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(data) + offset, sizeof(T));
  return value;
}

template <class T>
void write_at(void* data, std::size_t offset, T value) {
  std::memcpy(static_cast<std::byte*>(data) + offset, &value, sizeof(T));
}

/// The offsets of the words that hold this pointer.
inline std::vector<std::size_t> find_pointer(const void* data, std::size_t bytes, const void* pointer) {
  std::vector<std::size_t> found;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    if (read_at<void*>(data, offset) == pointer) found.push_back(offset);
  }
  return found;
}

/// The offsets of the flags that are true in one copy of a struct and false in the other.
inline std::vector<std::size_t> find_flags(const void* when_true, const void* when_false, std::size_t bytes) {
  using Flag = std::conditional_t<sizeof(PetscBool) == 1, std::uint8_t, std::uint32_t>;
  std::vector<std::size_t> found;
  for (std::size_t offset = 0; offset + sizeof(Flag) <= bytes; offset += sizeof(Flag)) {
    if (read_at<Flag>(when_true, offset) == 1 && read_at<Flag>(when_false, offset) == 0) found.push_back(offset);
  }
  return found;
}

}  // namespace cudamanaged
