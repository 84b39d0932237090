// PETSc has no call that returns a ghosted Vec's scatter. The Vec's private struct holds it right after the local form.
#pragma once

#include <petscsf.h>
#include <petscvec.h>

namespace cudamanaged {

/// Null if the Vec has no scatter.
PetscSF ghost_scatter_of(Vec global, Vec local);

}  // namespace cudamanaged
