#pragma once

#include "exec/binding.hpp"
#include "mat/storage/seq_matrix.hpp"
#include "pc/factor_pattern.hpp"

namespace cudamanaged {

/// An ILU, ICC or LU factorisation of a permuted matrix, on the device.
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
  Prepare solver(bool transposed);
  void get_pivots(Vec pivots) const;

  std::size_t entries() const { return factors_.entries(); }
  std::size_t matrix_entries() const { return matrix_entries_; }

 private:
  Factorisation(FactorPattern found, FactorKind kind, std::size_t matrix_entries)
      : factors_(engine(), std::move(found), kind), matrix_entries_(matrix_entries) {}

  std::size_t size() const { return factors_.size(); }
  Gather pivots_into(Scalar* pivots) const;
  ZeroPivot first_small_pivot(Operation& operation, const MatFactorInfo& info) const;

  Factors factors_;
  std::size_t matrix_entries_;
};

}  // namespace cudamanaged
