#pragma once

#include <memory>

#include "exec/binding.hpp"
#include "kernels/sweep/block_lu.hpp"
#include "pc/factor_pattern.hpp"

namespace cudamanaged {

/// An ILU or LU factorisation of a permuted BAIJ matrix, by blocks, on the device.
class BlockFactorisation {
 public:
  /// Null where FactorPattern gives nothing, and for blocks that are too large.
  static std::unique_ptr<BlockFactorisation> analyse(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                                     PetscInt levels);

  BlockFactorisation(const SeqMatrix& matrix, FactorPattern found);

  /// Returns false if a diagonal block turns out singular.
  bool factor(SeqMatrix& matrix);
  /// This must outlive the result.
  Prepare solver(bool transposed);

  std::size_t entries() const { return lu_.entries(); }
  std::size_t matrix_entries() const { return matrix_entries_; }

 private:
  BlockLu lu_;
  std::size_t matrix_entries_;
  std::uintptr_t serial_number_ = next_serial_number();
};

}  // namespace cudamanaged
