#pragma once

#include "exec/binding.hpp"
#include "mat/storage/parts.hpp"

namespace cudamanaged {

/// The product with a parallel matrix of ours. It sends messages, so it is collective, and no graph can hold it.
inline OperatorPtr halo_product(Operation& operation, Mat mat, bool transposed) {
  const Parts parts(mat);
  const auto rows = static_cast<std::size_t>((transposed ? mat->cmap : mat->rmap)->n);
  return operator_of(engine(), rows, 2 * static_cast<double>(parts.entries()),
                     [&operation, halo = parts.halo, rows, transposed](const Columns& columns) {
                       for (int k = 0; k < columns.count; ++k)
                         halo->multiply(operation, columns.only(k).x, {{}, rows, nullptr, columns.only(k).y},
                                        transposed);
                     });
}

}  // namespace cudamanaged
