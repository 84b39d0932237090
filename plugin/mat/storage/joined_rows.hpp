#pragma once

#include "kernels/sparse/matrix_product.hpp"
#include "mat/storage/parts.hpp"

namespace cudamanaged {

/// A rank's rows of a matrix as one pattern, for products. Its columns count the rank's own, and then the others.
/// A sequential matrix is used as it stands.
class JoinedRows {
 public:
  /// With `multiplied_by`, the rows that its ghost columns name follow the rank's own. Collective.
  JoinedRows(const Parts& matrix, const Parts* multiplied_by);

  DeviceRows pattern(const Parts& matrix) const;
  PetscInt global_column(const Parts& matrix, PetscInt column) const {
    return column < matrix.mat->cmap->n ? matrix.global_column(0, column)
                                        : other_columns_[column - matrix.mat->cmap->n];
  }

  /// Whether the matrix still has the pattern, as far as its counts show.
  bool fits(const Parts& matrix) const {
    return matrix.diagonal().entries() == diagonal_entries_ && matrix.entries() == own_entries_;
  }
  /// Collective.
  SparseValues values(Operation& operation, const Parts& matrix);

 private:
  void fetch_rows(const Parts& matrix, const Parts& multiplied_by, OwnedCsr& joined);

  std::size_t diagonal_entries_;
  std::size_t own_entries_;
  std::vector<PetscInt> other_columns_;
  std::optional<DeviceCsr> device_;
  Array<std::int32_t> source_;
  Array<Scalar> values_;
  std::unique_ptr<Exchange> other_rows_;
};

}  // namespace cudamanaged
