#pragma once

#include "runtime/runtime.hpp"

namespace cudamanaged {

/// Runs each kernel's serial twin at once. Every kind of memory is heap memory.
std::unique_ptr<Runtime> make_host_runtime();

}  // namespace cudamanaged
