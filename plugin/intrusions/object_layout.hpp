// The plugin reads and writes the structs of PETSc's installed private headers, whose layout depends on how PETSc was
// configured.
#pragma once

#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>

namespace cudamanaged {

/// An error unless the running PETSc has the structs that the plugin was compiled for.
void require_same_object_layout();

/// Gives `ops` the entry of one table wherever it has that of another, and keeps the entries that the user or a DM has
/// set.
void exchange_ops(_MatOps& ops, const _MatOps& from, const _MatOps& to);

/// Puts back each entry of `before` that the program had set. `parents` is the table that it started as.
void restore_replaced_ops(_MatOps& ops, const _MatOps& before, const _MatOps& parents);
void restore_replaced_ops(_VecOps& ops, const _VecOps& before);
/// Whether an entry is a function of the program's. One that only views or loads does not count.
bool has_programs_op(const _MatOps& ops);
bool has_programs_op(const _VecOps& ops);
/// Whether the table has every entry that `wanted` has.
bool has_all_ops(const _VecOps& ops, const _VecOps& wanted);

}  // namespace cudamanaged
