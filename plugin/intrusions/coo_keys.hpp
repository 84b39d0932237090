// The private names under which PETSc attaches COO maps to a matrix. MatDuplicate() shares what it finds under them, so
// our maps take the name that PETSc's own GPU types use.
#pragma once

#include "petsc/handles.hpp"

namespace cudamanaged {

/// The name to attach our maps under. A matrix of another GPU type may have its own maps there.
const char* device_coo_key();
/// Whether the parent's own COO preallocation was the matrix's latest.
bool has_host_coo_maps(Mat mat);
void drop_host_coo_maps(Mat mat);

}  // namespace cudamanaged
