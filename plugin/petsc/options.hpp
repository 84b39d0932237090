#pragma once

#include "kernels/spmv/plan.hpp"
#include "memory/device.hpp"

namespace cudamanaged {

enum class Backend { automatic, cuda, host };
enum class MemoryRequest { automatic, managed, pinned, device, mirrored };
enum class HostValues { lazy, current };

struct Options {
  DeviceSettings device;  ///< What follows from the memory request is filled in by choose_memory().
  MemoryRequest memory = MemoryRequest::automatic;
  std::string memory_reason;
  Backend backend = Backend::automatic;
  SpmvRequest spmv = SpmvRequest::automatic;
  HostValues host_values = HostValues::lazy;
  bool check_lent_arrays = false;
  bool allow_kept_pointers = false;
  bool view = false;
};

/// Reads the -cudamanaged_* options, and lists them under -help.
Options read_options();

}  // namespace cudamanaged
