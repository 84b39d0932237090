#pragma once

#include <petscmat.h>
#include "intrusions/linker_tables.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// What a factor of any package was last asked for. PETSc's preconditioners have no getter for their ordering.
struct FactorRecord {
  /// Null if no redirection has reached the calls.
  static const FactorRecord* of(Mat factor);

  OwnedIS rows, columns;  ///< Null for the natural order.
  MatFactorInfo info;
};

void record_factorisations(Redirections& redirections);

}  // namespace cudamanaged
