#pragma once

#include "exec/recordable.hpp"
#include "kernels/sweep/lu.hpp"
#include "mat/storage/seq_matrix.hpp"
#include "pc/factor_pattern.hpp"

namespace cudamanaged {

/// An ILU, ICC or LU factorisation of a permuted matrix, on the device.
///
/// ICC is the ILU of the upper triangle and its mirror image: the same operator as PETSc's U^T D U.
class Factorisation {
 public:
  struct ZeroPivot {
    PetscInt row;
    PetscReal size;
  };

  /// Null where FactorPattern gives nothing.
  static std::unique_ptr<Factorisation> analyse(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                                PetscInt levels);

  /// Shifts the diagonal as `aij` does. Returns the first pivot that is still too small, if there is one.
  std::optional<ZeroPivot> factor(SeqMatrix& matrix, const MatFactorInfo& info);
  /// MatForwardSolve() or MatBackwardSolve(), of a symmetric factorisation.
  void solve_half(Half half, Vec b, Vec x);
  /// The whole solve. This must outlive the result.
  std::unique_ptr<Recordable> recordable(bool transposed);
  void get_pivots(Vec pivots) const;

  std::size_t entries() const { return static_cast<std::size_t>(lu_.arrays().pattern.entries); }
  std::size_t matrix_entries() const { return matrix_entries_; }

 private:
  class Solver;

  Factorisation(FactorPattern found, bool symmetric, std::size_t matrix_entries);
  std::size_t size() const { return static_cast<std::size_t>(lu_.arrays().pattern.rows); }
  Gather pivots_into(Scalar* pivots) const;
  ZeroPivot first_small_pivot(Operation& operation, const MatFactorInfo& info) const;

  DeviceLu lu_;
  bool symmetric_;
  std::size_t matrix_entries_;
  std::uintptr_t serial_number_ = next_serial_number();
};

}  // namespace cudamanaged
