#include "kernels/sparse/csr.hpp"

#include <algorithm>
#include <numeric>

namespace cudamanaged {

RearrangedCsr transpose(const Csr& csr) {
  const std::int32_t entries = csr.entries();
  RearrangedCsr result{{csr.rows, std::vector<Index>(csr.columns + std::size_t{1}), std::vector<Index>(entries)},
                       std::vector<std::int32_t>(entries)};
  for (std::int32_t k = 0; k < entries; ++k) ++result.row_start[csr.column[k] + 1];
  std::partial_sum(result.row_start.begin(), result.row_start.end(), result.row_start.begin());
  std::vector<Index> next = result.row_start;
  for (std::int32_t row = 0; row < csr.rows; ++row) {
    for (Index k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k) {
      const Index place = next[csr.column[k]]++;
      result.column[place] = row;
      result.value_index[place] = static_cast<std::int32_t>(k);
    }
  }
  return result;
}

}  // namespace cudamanaged
