// The patterns of incomplete factors, found on the host.
#pragma once

#include "kernels/sparse/csr.hpp"

namespace cudamanaged {

/// Entry (i, j) of the result is entry (row_of[i], j') of the original, where column_to[j'] = j.
RearrangedCsr permute(const Csr& csr, const std::vector<std::int32_t>& row_of,
                      const std::vector<std::int32_t>& column_to);
/// The upper triangle and its mirror image.
RearrangedCsr mirror_upper_triangle(const RearrangedCsr& matrix);
/// Adds the entries of ILU(levels). Every row must have its diagonal.
RearrangedCsr add_fill(RearrangedCsr matrix, std::int32_t levels);
RearrangedCsr fill_completely(const RearrangedCsr& matrix);

}  // namespace cudamanaged
