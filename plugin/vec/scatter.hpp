// Keeps VecScatter, and with it DMGlobalToLocal(), ghost updates, ASM and fieldsplit, on the device in any PETSc.
//
// VecScatterBegin() asks the two Vecs for their arrays, and then runs a star forest on them. We know that request by
// where the answer is to be stored, answer with a token, and run an Exchange when the token reaches the sf. For
// that, every sf of the default type is watched from its creation. Those without tokens run as ever.
#pragma once

#include <petscvec.h>

namespace cudamanaged {

void watch_new_scatters();
/// Makes the scatter of a ghosted Vec run on the device, even if the Vec is older than the plugin.
void watch_ghost_scatter(Vec global, Vec local);

/// Null unless an array accessor was called by a watched scatter, given the address of its result.
PetscScalar* scatter_token(Vec vec, const void* result);
/// Whether the array is a token, which is then spent.
bool spend_scatter_token(const void* array);

}  // namespace cudamanaged
