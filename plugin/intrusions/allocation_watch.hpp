// Learns the size of a private struct by watching PETSc's allocator.
#pragma once

#include <cstddef>
#include <functional>

namespace cudamanaged {

/// Runs `create`, and returns the size that PETSc asked of its allocator for the pointer it returns, or zero.
std::size_t size_allocated_for(const std::function<const void*()>& create);

}  // namespace cudamanaged
