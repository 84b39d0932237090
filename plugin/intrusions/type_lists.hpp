// The plugin takes constructors from PETSc's lists of types: to make a parent type, and to register a type again with a
// wrapper around its constructor.
#pragma once

#include <petscsf.h>
#include <petscts.h>

namespace cudamanaged {

template <class Handle>
using Constructor = PetscErrorCode (*)(Handle);

// Each of these is null for a type that is not registered, and may be called before PetscInitialize() has ended.
Constructor<KSP> krylov_constructor(KSPType type);
Constructor<PC> preconditioner_constructor(PCType type);
Constructor<TS> stepper_constructor(TSType type);
Constructor<PetscSF> star_forest_constructor(PetscSFType type);

/// An error unless a constructor does all that XSetType() does for its type. Call it before running one.
void require_complete_constructors();

}  // namespace cudamanaged
