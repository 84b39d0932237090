#pragma once

#include "kernels/sweep/lu.hpp"
#include "mat/storage/seq_matrix.hpp"

namespace cudamanaged {

/// An ILU, ICC or LU factorisation of a permuted matrix, on the device.
///
/// ICC is the ILU of the upper triangle and its mirror image: the same operator as PETSc's U^T D U.
class Factorisation {
 public:
  enum class Solve { whole, transposed, forward, backward };

  /// Null for a matrix that is not square or lacks a diagonal entry. Null index sets mean the natural order.
  static std::unique_ptr<Factorisation> analyse(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                                PetscInt levels);

  /// Returns false if a pivot is one that PETSc might shift or refuse.
  bool factor(SeqMatrix& matrix, const MatFactorInfo& info);
  void solve(const char* name, Solve what, Vec b, Vec x);
  void get_pivots(Vec pivots) const;

  std::size_t entries() const { return value_index_.size(); }
  std::size_t matrix_entries() const { return matrix_entries_; }

 private:
  struct Permutation {
    Permutation(IS order, std::int32_t size);
    std::vector<std::int32_t> host, host_inverse;
    Array<std::int32_t> device, device_inverse;  ///< Empty for the identity.
  };

  Factorisation(Permutation rows, Permutation columns, const RearrangedCsr& pattern, std::size_t matrix_entries);
  /// x = D^power x, for a power of 1/2 or -1/2, where D is the diagonal of U.
  void scale_by_pivots(Operation& operation, Scalar* x, bool divide);

  Permutation rows_, columns_;
  DeviceLu lu_;
  Array<std::int32_t> value_index_;
  std::size_t matrix_entries_;
  std::array<Array<Scalar>, 2> work_;
};

}  // namespace cudamanaged
