// A VecScatter asks its Vecs for their arrays, and gives the star forest only those. But it asks for each to be stored
// in a field of its own, so the field's address tells a Vec that a scatter is asking, and which.
#pragma once

#include <petsc/private/sfimpl.h>

#include <utility>

namespace cudamanaged {

/// An error unless scatters work as described. Call it before the first Vec of ours is made.
void require_known_scatters();

inline const PetscScalar*& source_field(PetscSF scatter) { return scatter->vscat.xdata; }
inline PetscScalar*& target_field(PetscSF scatter) { return scatter->vscat.ydata; }

/// A value that VecScatterRemap() changes.
using RemapStamp = std::pair<PetscInt, PetscInt>;
inline RemapStamp remap_stamp(PetscSF scatter) { return {scatter->vscat.from_n, scatter->vscat.to_n}; }
/// Returns the stamp, having made sure that the next remap changes it too.
RemapStamp renew_remap_stamp(PetscSF scatter);

/// Has the scatter make its star forest for SCATTER_FORWARD_LOCAL by `create`, and drops the one that it may have.
void set_local_star_forest(PetscSF scatter, PetscErrorCode (*create)(PetscSF, PetscSF*));

}  // namespace cudamanaged
