// An MPI that knows CUDA takes a managed array for device memory, which some transports then cannot share. So where
// PETSc would send from such an array or receive into it, MPI gets a copy.
#pragma once

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// For the viewers' messages and files.
void keep_managed_memory_from_mpi(Redirections& redirections);
/// For star forests of every type that are made from now on.
void keep_managed_memory_from_star_forests();

}  // namespace cudamanaged
