#pragma once

#include <petscmat.h>
#include <array>
#include <memory>
#include "gather/shared_window.hpp"

namespace cudamanaged {

/// Stands in for the functions that read MUMPS's own figures, and has MUMPS run before it answers.
///
/// That is collective, but programs often ask on the first rank alone. So the ranks meet in shared memory, and if the
/// others do not come, the first runs MUMPS by itself.
class MumpsGetters {
 public:
  static constexpr const char* reason = "the program reads its figures";

  /// Collective.
  explicit MumpsGetters(Mat factor);

  /// Composes our getters with the factor, or its own again.
  void stand_in(bool ours);
  bool has_answered_alone() const;
  /// ICNTL or CNTL, from the factor's own getter.
  void get_control(PetscInt number, PetscInt* value) const;
  void get_control(PetscInt number, PetscReal* value) const;

 private:
  struct Meeting;
  using Function = PetscErrorCode (*)();

  template <int which, class T>
  static void get(Mat factor, PetscInt number, T* value);
  static void get_inverse(Mat factor, Mat entries);
  static void get_inverse_transpose(Mat factor, Mat entries);
  /// Returns whether all ranks have come.
  bool meet();
  void answer_alone(Mat whole);
  Meeting* meeting() const;

  Mat factor_;
  std::array<Function, 8> own_{};
  std::unique_ptr<SharedWindow> window_;
};

/// Zero for a control that the program has not set.
template <class T>
T mumps_control(Mat factor, PetscInt number);

}  // namespace cudamanaged
