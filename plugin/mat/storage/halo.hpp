#pragma once

#include "mat/storage/seq_matrix.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {

/// The device's view of a parallel matrix: its two parts, and the entries of x that other ranks own.
class Halo final : public MatState {
 public:
  static Halo& of(Mat mat) { return find_or_make<Halo>(mat); }
  Halo& catch_up();
  /// Makes the two parts ours, since PETSc often replaces them with plain ones. Set when the types are registered.
  static inline void (*take_over_parts)(Mat whole) = nullptr;

  SeqMatrix& diagonal() const { return SeqMatrix::of(diagonal_); }
  SeqMatrix& off_diagonal() const { return SeqMatrix::of(off_diagonal_); }
  /// The global index of each of the off-diagonal part's columns, in order.
  const PetscInt* ghost_columns();

  // The rest is collective.
  Exchange& exchange();
  /// The entries of x that the off-diagonal part needs.
  const Scalar* fetch(Operation& operation, const Scalar* x, Scratch<Scalar>& room);
  /// The diagonal part is multiplied while the messages travel.
  void multiply(Operation& operation, const Scalar* x, const AddToBase& result, bool transposed);
  /// y = A x, on the device. The diagonal part takes the columns together, and the other part one by one.
  void multiply(Operation& operation, const Panel& x, const Panel& y, bool transposed);
  void multiply_off_diagonal(Operation& operation, const Scalar* x, const AddToBase& result) {
    off_diagonal().multiply(operation, fetch(operation, x, ghosts_), result, false, true);
  }

 private:
  Mat diagonal_ = nullptr;
  Mat off_diagonal_ = nullptr;
  const PetscInt* ghost_columns_ = nullptr;  ///< PETSc's, which number blocks.
  std::vector<PetscInt> single_ghosts_;
  PetscObjectId off_diagonal_id_ = 0;
  std::optional<Exchange> exchange_;
  Scratch<Scalar> ghosts_;
};

}  // namespace cudamanaged
