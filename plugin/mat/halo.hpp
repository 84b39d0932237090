#pragma once

#include "mat/block.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {

/// The device's view of a parallel matrix: its two blocks, and the entries of x that other ranks own.
class Halo final : public MatState {
 public:
  static Halo& of(Mat mat) { return find_or_make<Halo>(mat); }
  Halo& catch_up();

  Block& near() const { return Block::of(diagonal_); }
  Block& far() const { return Block::of(off_diagonal_); }
  /// The global index of each of the far block's columns, in order.
  const PetscInt* ghost_columns() const { return ghost_columns_; }

  // The rest is collective.
  Exchange& exchange();
  /// The entries of x that the far block needs.
  const Scalar* fetch(Operation& operation, const Scalar* x, Scratch<Scalar>& room);
  /// The near block is multiplied while the messages travel.
  void multiply(Operation& operation, const Scalar* x, const AddToBase& result, bool transposed);

 private:
  Mat diagonal_ = nullptr;
  Mat off_diagonal_ = nullptr;
  const PetscInt* ghost_columns_ = nullptr;
  PetscObjectId off_diagonal_id_ = 0;
  std::optional<Exchange> exchange_;
  Scratch<Scalar> ghosts_;
};

}  // namespace cudamanaged
