// The user's side of a program: arrays, streams and kernels that the plugin knows nothing about.
#pragma once

#include "conformance/support/support.hpp"

namespace conformance {

/// No kind means the heap.
using Place = std::optional<MemoryKind>;

/// Those that this build and platform can allocate.
std::vector<Place> all_places();
/// Those with one address for the host and the device.
std::vector<Place> shared_places();
inline const char* name_of(const Place& place) { return place ? cudamanaged::name_of(*place) : "heap"; }

class UserArray {
 public:
  UserArray(const Place& place, const Values& values);
  ~UserArray();
  UserArray(const UserArray&) = delete;
  UserArray& operator=(const UserArray&) = delete;

  PetscScalar* data() const { return data_; }
  /// A Vec on part of the array, or on all of it.
  OwnedVec lend(PetscInt offset, PetscInt size) const;
  OwnedVec lend() const { return lend(0, static_cast<PetscInt>(size_)); }
  // The host touches the array with no wait. Device memory is copied on the default stream.
  Values read() const;
  void write(const Values& values) const;

 private:
  Place place_;
  std::size_t size_;
  PetscScalar* data_ = nullptr;
};

/// From memory of any kind, with no wait unless it is device memory.
template <class T>
std::vector<T> read_from(const T* array, PetscInt size) {
  if (size == 0 || device().runtime->classify(array).kind != PointerInfo::Kind::device) return {array, array + size};
  std::vector<T> copy(size);
  device().runtime->copy(copy.data(), array, size * sizeof(T));
  return copy;
}

/// A stream that the default stream does not wait for.
Stream hidden_stream();
/// One that takes turns with the default stream.
Stream blocking_stream();
void wait_for(Stream stream);
/// Queues out[i] = in[i] + shift, where a null `in` is zeros. On a GPU the kernel dawdles, so that a race shows.
void user_kernel(Stream stream, PetscScalar* out, const PetscScalar* in, PetscInt size, PetscScalar shift);
/// Delays whatever is queued on the default stream next.
inline void keep_device_busy() { user_kernel(default_stream, nullptr, nullptr, 0, 0); }

}  // namespace conformance
