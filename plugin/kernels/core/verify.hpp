#pragma once

#include "memory/device.hpp"

namespace cudamanaged {

/// Runs a kernel on the device, repeats it as a loop from the same input, and fails if the two differ by more than
/// rounding. Leaves the device's result. A kernel on memory that the host cannot reach is only run, and counted.
void launch_and_verify(Device& device, const Kernel& kernel);

}  // namespace cudamanaged
