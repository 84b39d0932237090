#pragma once

#include <cstddef>
#include "memory/device.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// Memory that the ranks of one node share. The system frees it when the last of them ends, however that happens.
///
/// It is System V's, since MPI's windows live in /dev/shm, which a container may keep too small.
class SharedWindow {
 public:
  /// Collective. data() is null on all ranks if any of them cannot have it.
  SharedWindow(MPI_Comm comm, std::size_t bytes);
  ~SharedWindow();
  SharedWindow(const SharedWindow&) = delete;
  SharedWindow& operator=(const SharedWindow&) = delete;

  std::byte* data() const { return start_; }
  std::size_t bytes() const { return bytes_; }
  /// Makes copies between the window and this device faster. Only the first call does anything.
  void pin(const DevicePtr& device);

 private:
  std::byte* start_ = nullptr;
  std::size_t bytes_;
  DevicePtr device_;
  bool is_pinned_ = false;
};

}  // namespace cudamanaged
