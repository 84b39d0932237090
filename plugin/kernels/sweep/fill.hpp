// The patterns of factors with fill.
#pragma once

#include "kernels/sweep/square_pattern.hpp"

namespace cudamanaged {

/// Adds the entries of ILU(levels). With no `levels`, every entry is there.
SquarePattern with_fill(const DevicePtr& device, SquarePattern pattern, std::optional<std::int32_t> levels);

}  // namespace cudamanaged
