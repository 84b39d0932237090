// The recordable operators that a matrix offers.
#pragma once

#include "exec/recordable.hpp"
#include "kernels/spmv/device_matrix.hpp"

namespace cudamanaged {

class SeqMatrix;

/// The product with a matrix or its transpose, whose rows can also go straight to a solver's step.
class MatrixOperator final : public Recordable {
 public:
  /// Nothing unless the matrix is an assembled one of ours on one rank, not bound to the host and with its own
  /// operations, whose product can be recorded.
  static std::optional<MatrixOperator> of(Mat mat, bool transposed);

  void bind(Operation& operation, BuiltIn& built_in) override;
  void apply(Gate* gate, const Scalar* x, Scalar* y) const override;
  double flops() const override;

  /// Whether the rows of the product can go straight to a step.
  bool takes_any_step() const;
  RowsForColumns for_columns(Operation& operation) const;
  /// The matrix for the length of one operation, outside a graph.
  DeviceMatrix<Scalar> on_device(Operation& operation) const;
  /// The matrix that bind() has got.
  const DeviceMatrix<Scalar>& bound() const { return bound_.value(); }

 private:
  MatrixOperator(SeqMatrix& matrix, bool transposed) : matrix_(&matrix), transposed_(transposed) {}

  SeqMatrix* matrix_;
  bool transposed_;
  std::optional<DeviceMatrix<Scalar>> bound_;
};

/// What MatNullSpaceRemove() does to Vecs of this length, on one rank; x may be y. Null if the null space has a
/// function of the user's, or too many vectors.
std::unique_ptr<Recordable> null_space_removal(MatNullSpace space, std::size_t size);

}  // namespace cudamanaged
