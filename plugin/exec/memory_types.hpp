#pragma once

#include <petscdevice.h>

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// From 3.25.5, PetscGetMemType() calls all managed memory the device's. PetscSF would then queue kernels on an array
/// from VecGetArray(), and the caller read it at once. So an array that we last gave to the host counts as the host's.
void class_host_views_as_host(Redirections& redirections);

/// Corrects PETSc's verdict on an address.
PetscMemType memory_type_of(const void* address, PetscMemType verdict);

}  // namespace cudamanaged
