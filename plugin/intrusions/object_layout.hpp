// The plugin reads and writes the structs of PETSc's installed private headers, whose layout depends on how PETSc was
// configured.
#pragma once

#include <petsc/private/matimpl.h>

namespace cudamanaged {

/// An error unless the running PETSc has the structs that the plugin was compiled for.
void require_same_object_layout();

/// Gives `ops` the entry of one table wherever it has that of another, and keeps the entries that the user or a DM has
/// set.
void exchange_ops(_MatOps& ops, const _MatOps& from, const _MatOps& to);

}  // namespace cudamanaged
