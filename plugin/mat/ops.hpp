// Each family of Mat operations fills in its part of the table.
#pragma once

#include <petsc/private/matimpl.h>

namespace cudamanaged {

enum class Distribution { sequential, parallel };

/// The table of a new seqaij or mpiaij matrix.
const _MatOps& parent_ops(Distribution distribution);

void set_multiply_ops(_MatOps& ops, Distribution distribution);
void set_host_ops(_MatOps& ops, Distribution distribution);
void set_conversion_ops(_MatOps& ops);

/// Counts an operation that PETSc runs on the host, and makes the values safe for it to touch.
void before_host_operation(Mat mat, const char* name, bool sparse = false);

}  // namespace cudamanaged
