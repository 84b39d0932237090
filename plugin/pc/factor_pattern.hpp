#pragma once

#include <optional>

#include "kernels/sweep/orders.hpp"
#include "kernels/sweep/square_pattern.hpp"
#include "mat/storage/seq_matrix.hpp"

namespace cudamanaged {

/// The pattern of a matrix's factors, permuted and with its fill. For BAIJ it is that of the blocks.
struct FactorPattern {
  /// Nothing for a matrix that is empty, is not square or lacks a diagonal entry. Null index sets mean the natural
  /// order.
  static std::optional<FactorPattern> of(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns, PetscInt levels);

  SquarePattern pattern;
  Order rows, columns;
};

}  // namespace cudamanaged
