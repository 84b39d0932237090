// Sparsity patterns on the host.
#pragma once

#include <vector>

#include "kernels/core/scalar.hpp"

namespace cudamanaged {

/// Sizes fit 32 bits.
template <class I>
struct CsrOf {
  std::int32_t rows;
  std::int32_t columns;
  const I* row_start;
  const I* column;

  std::int32_t entries() const { return rows > 0 ? static_cast<std::int32_t>(row_start[rows]) : 0; }
  std::int32_t length(std::int32_t row) const { return static_cast<std::int32_t>(row_start[row + 1] - row_start[row]); }
};
using Csr = CsrOf<Index>;

struct OwnedCsr {
  std::int32_t columns = 0;
  std::vector<Index> row_start{0};
  std::vector<Index> column = {};

  Csr view() const {
    return {static_cast<std::int32_t>(row_start.size() - 1), columns, row_start.data(), column.data()};
  }
  void end_row() { row_start.push_back(static_cast<Index>(column.size())); }
};

/// A pattern whose values are those of another, in another order.
struct RearrangedCsr : OwnedCsr {
  std::vector<std::int32_t> value_index = {};  ///< Where each entry's value is in the original, or -1 for a zero.
};

RearrangedCsr transpose(const Csr& csr);
}  // namespace cudamanaged
