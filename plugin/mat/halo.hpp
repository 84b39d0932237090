#pragma once

#include "mat/block.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {

/// The device's view of a parallel matrix, kept in its `spptr`: the entries of x that other ranks own.
class Halo {
 public:
  static Halo& of(Mat mat);
  static void discard(Mat mat);

  /// The diagonal block is multiplied while the messages travel. Returns the number of entries. Collective.
  std::size_t multiply(Mat mat, Operation& operation, const Product& product, bool transposed);

 private:
  void catch_up(Mat mat);
  Scalar* ghosts(Side side);

  Mat diagonal_ = nullptr;
  Mat off_diagonal_ = nullptr;
  PetscObjectId off_diagonal_id_ = 0;
  std::optional<PetscObjectState> state_;
  std::optional<Exchange> exchange_;
  Array<Scalar> device_ghosts_;
  std::vector<Scalar> host_ghosts_;
};

}  // namespace cudamanaged
