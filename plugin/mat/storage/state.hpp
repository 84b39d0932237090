#pragma once

#include <petsc/private/matimpl.h>

#include <optional>
#include <utility>

#include "intrusions/matrix_spptr.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// Tells changes that PETSc or the user made to a matrix's values from our own, by its object state.
class StateWatch {
 public:
  bool changed(Mat mat) {
    const PetscObjectState now = state_number(mat);
    const bool expected = least_ <= now && now <= most_;
    least_ = now;
    if (!expected) most_ = now;
    return !expected;
  }
  /// All is seen, and the PETSc function that called us will raise the state so many more times.
  void expect(Mat mat, int raises) {
    least_ = state_number(mat);
    most_ = least_ + raises;
  }
  void assume_changed() { most_ = -1; }

 private:
  PetscObjectState least_ = 0;
  PetscObjectState most_ = -1;
};

/// Options that PETSc keeps where we cannot read them.
struct MatFlags {
  bool keep_nonzero_pattern = false;
  bool ignore_other_ranks = false;
};

/// What a Mat of ours has in its `spptr`: a SeqMatrix or a Halo.
class MatState {
 public:
  virtual ~MatState() = default;
  static void discard(Mat mat) { delete static_cast<MatState*>(std::exchange(spare_pointer(mat), nullptr)); }

  MatFlags flags;
  StateWatch watch;

 protected:
  template <class Kind>
  static Kind& find_or_make(Mat mat) {
    if (!spare_pointer(mat)) spare_pointer(mat) = static_cast<MatState*>(new Kind);
    auto& state = static_cast<Kind&>(*static_cast<MatState*>(spare_pointer(mat)));
    state.mat_ = mat;  // MatHeaderReplace() moves a matrix's contents to another address.
    return state;
  }

  Mat mat_ = nullptr;
};

}  // namespace cudamanaged
