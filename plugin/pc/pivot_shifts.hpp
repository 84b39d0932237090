#pragma once

#include <petscmat.h>

#include <algorithm>
#include <functional>

namespace cudamanaged {

/// The shifts of the diagonal that `aij` tries, one factorisation after another.
class PivotShifts {
 public:
  /// `dominant` gives the shift that would make the matrix diagonally dominant. With `refines`, a positive definite
  /// shift that has worked is lowered a few times.
  PivotShifts(const MatFactorInfo& info, bool refines, std::function<PetscReal()> dominant)
      : info_(info), refines_(refines), dominant_(std::move(dominant)) {}

  MatFactorShiftType type() const { return static_cast<MatFactorShiftType>(info_.shifttype); }
  PetscReal amount() const { return amount_; }
  int tries() const { return tries_; }

  /// Whether to factor again, with a new amount(). Where PETSc would try for ever, this gives up.
  bool advance(bool has_small_pivot) {
    const PetscReal before = amount_;
    if (type() == MAT_SHIFT_NONZERO && has_small_pivot) {
      amount_ = tries_ == 0 ? info_.shiftamount : 2 * amount_;
    } else if (type() == MAT_SHIFT_POSITIVE_DEFINITE &&
               (has_small_pivot || (refines_ && fraction_ > 0 && tries_ < most_bisections))) {
      if (tries_ == 0) top_ = 1.1 * std::max(info_.zeropivot, dominant_());
      (has_small_pivot ? low_ : high_) = fraction_;
      fraction_ = tries_ == most_bisections ? high_ : (low_ + high_) / 2;
      amount_ = fraction_ * top_;
    }
    if (amount_ == before || PetscIsInfOrNanReal(amount_)) return false;
    ++tries_;
    return true;
  }

 private:
  static constexpr int most_bisections = 5;

  const MatFactorInfo& info_;
  bool refines_;
  std::function<PetscReal()> dominant_;
  PetscReal amount_ = 0, fraction_ = 0, low_ = 0, high_ = 1, top_ = 0;
  int tries_ = 0;
};

}  // namespace cudamanaged
