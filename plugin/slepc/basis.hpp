// SLEPc's `mat` and `svec` bases, for our Vecs: the columns of one dense array.
#pragma once

#include <slepc/private/bvimpl.h>

#include <optional>
#include <vector>

#include "mat/dense/operation.hpp"

namespace cudamanaged {

/// A basis's `data`, which is null if it was split from another.
struct BasisArray {
  /// The products that came with the latest combination into a column, which a second Gram-Schmidt pass will ask for.
  struct Projection {
    std::size_t first_offset, y_offset;
    PetscInt rows;
    PetscObjectState state;  ///< Of the entries.
    std::vector<Scalar> sums;
  };

  OwnedVec entries;
  std::optional<Projection> known = std::nullopt;
  bool expects_second_pass = true;
};

/// Where a basis keeps its columns. One that was split from another has a part of that one's array.
class Basis {
 public:
  explicit Basis(BV basis);

  /// How an operation uses the basis, which may have another of the operands for a column.
  Use use(Access access) const {
    return {entries_, access == Access::read ? access : Access::update, false, false, true};
  }
  /// From column `first` up to `end`, where the constraints have negative numbers.
  Panel columns(const Operation& operation, PetscInt first, PetscInt end) const;
  Panel active(const Operation& operation) const { return columns(operation, basis_->l, basis_->k); }
  /// The storage from a column on.
  View from(PetscInt column) const { return VecState::of(entries_).slice(offset_of(column)); }
  BasisArray& array() const { return *array_; }
  VecState& state() const { return VecState::of(entries_); }
  /// Where a column starts among the entries of state().
  std::size_t offset_of(PetscInt column) const {
    return offset_ + static_cast<std::size_t>(basis_->nc + column) * basis_->ld;
  }

 private:
  BV basis_;
  BasisArray* array_ = nullptr;
  Vec entries_ = nullptr;
  std::size_t offset_ = 0;
};

void set_basis_arithmetic(_BVOps& ops);

}  // namespace cudamanaged
