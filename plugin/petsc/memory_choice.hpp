#pragma once

#include <string>

#include "petsc/options.hpp"

namespace cudamanaged {

/// Fills in `options.device` for -cudamanaged_memory on this platform. Returns the reason, for the user to read.
std::string choose_memory(Options& options, Runtime& runtime);

/// The value of -cudamanaged_memory that gives these settings.
const char* memory_name(const DeviceSettings& settings);

}  // namespace cudamanaged
