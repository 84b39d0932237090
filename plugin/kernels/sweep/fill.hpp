// The patterns of factors with fill, found on the host.
#pragma once

#include "kernels/sparse/csr.hpp"

namespace cudamanaged {

/// Adds the entries of ILU(levels). Every row must have its diagonal.
RearrangedCsr add_fill(const RearrangedCsr& matrix, std::int32_t levels);
RearrangedCsr fill_completely(const RearrangedCsr& matrix);

}  // namespace cudamanaged
