#pragma once

#include <cstdint>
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

/// Whether -cudamanaged is given. Unlike the rest, this option is read at each use, and starts no GPU.
bool switch_is_on();
/// The global size from which the switch takes an object that is spread over so many ranks.
std::int64_t switch_min_rows(int ranks);

/// Reads the -cudamanaged_* options, and lists them under -help.
Options read_options();

}  // namespace cudamanaged
