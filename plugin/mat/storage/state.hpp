#pragma once

#include <petsc/private/matimpl.h>

#include <optional>
#include <utility>

#include "intrusions/matrix_spptr.hpp"
#include "memory/queue.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// Tells changes that PETSc or the user made to a matrix's values from our own, by its object state.
class StateWatch {
 public:
  bool is_expected(Mat mat) const { return least_ <= state_number(mat) && state_number(mat) <= most_; }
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

/// A run of MatSetValues() calls, from the first until the assembly. Only the first must make the values ready.
class Fill {
 public:
  /// `closing_queue` is null unless a kernel would close the values to the host.
  void begin(Counters::Count& calls, const Queue* closing_queue) {
    calls_ = &calls;
    closing_queue_ = closing_queue;
  }
  /// Returns whether the fill had begun.
  bool end() { return std::exchange(calls_, nullptr) != nullptr; }
  /// Counts one more call, and returns true, if that needs no preparation.
  bool continues() {
    if (!calls_ || (closing_queue_ && !closing_queue_->is_drained_for_fill())) return false;
    ++*calls_;
    return true;
  }

 private:
  Counters::Count* calls_ = nullptr;
  const Queue* closing_queue_ = nullptr;
};

/// What a Mat of ours has in its `spptr`: a SeqMatrix or a Halo.
class MatState {
 public:
  virtual ~MatState() = default;
  /// Null if the matrix has no state yet.
  static MatState* find(Mat mat) { return static_cast<MatState*>(spare_pointer(mat)); }
  static void discard(Mat mat) { delete static_cast<MatState*>(std::exchange(spare_pointer(mat), nullptr)); }

  MatFlags flags;
  StateWatch watch;
  Fill fill;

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
