#pragma once

#include <cstddef>
#include <functional>

namespace cudamanaged {

/// Runs `create`, and returns the size that PETSc asked of its allocator for the pointer it returns, or zero.
/// This is how the size of a private struct is learnt.
std::size_t size_allocated_for(const std::function<const void*()>& create);

}  // namespace cudamanaged
