// Each file of this folder relies on something that PETSc does not promise, and tests that before it first does so.
#pragma once

#include <utility>
#include <vector>

#include "petsc/handles.hpp"

namespace cudamanaged {

class SelfTest {
 public:
  /// `assumption` is a clause about PETSc, for the refusal. `holds` uses objects of its own on PETSC_COMM_SELF, and
  /// runs with no options, logging or error messages. An error inside `holds` counts as false.
  SelfTest(const char* assumption, bool (*holds)()) noexcept;
  ~SelfTest();
  SelfTest(const SelfTest&) = delete;
  SelfTest& operator=(const SelfTest&) = delete;

  /// An error that names PETSc's version, unless the assumption holds. A test that has passed is not run again.
  void require() {
    if (!passed_) run();
  }
  const char* assumption() const { return assumption_; }
  static const std::vector<SelfTest*>& all();

 private:
  void run();

  const char* assumption_;
  bool (*holds_)();
  bool passed_ = false;
};

/// For self-tests: a matrix with this type and no sizes.
OwnedMat probe_matrix(MatType type);
/// For self-tests: an assembled diagonal matrix of three rows.
OwnedMat probe_matrix(MatType type, PetscScalar diagonal);
OwnedVec probe_vector();
OwnedKSP probe_solver(KSPType type);

}  // namespace cudamanaged
