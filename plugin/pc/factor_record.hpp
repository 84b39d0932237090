#pragma once

#include <petscmat.h>
#include "intrusions/linker_tables.hpp"
#include "kernels/spmv/plan.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// What a factor of any package was last asked for. PETSc's preconditioners have no getter for their ordering.
struct FactorRecord {
  /// Null if no redirection has reached the calls.
  static const FactorRecord* of(Mat factor);

  /// Counts the factor's next values now, before the host has them.
  static void note_late_values(Mat factor, Mat mat);

  OwnedIS rows, columns;  ///< Null for the natural order.
  MatFactorInfo info;
  bool has_false_identity;                       ///< Found once, since that takes a pass over each order.
  std::uint64_t version = next_serial_number();  ///< Of the values.
  std::optional<PetscObjectState> late_for =
      std::nullopt;  ///< The state of the matrix whose values that counts already.
};

void record_factorisations(Redirections& redirections);

}  // namespace cudamanaged
