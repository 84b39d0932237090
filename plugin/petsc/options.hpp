#pragma once

#include "kernels/spmv_plan.hpp"
#include "memory/device.hpp"

namespace cudamanaged {

enum class Backend { automatic, cuda, host };
enum class HostValues { current, lazy };

struct Options {
  DeviceSettings device;
  Backend backend = Backend::automatic;
  SpmvRequest spmv = SpmvRequest::automatic;
  HostValues host_values = HostValues::current;
  bool check_lent_arrays = false;
  bool view = false;
};

/// Reads the -cudamanaged_* options, and lists them under -help.
Options read_options();

}  // namespace cudamanaged
