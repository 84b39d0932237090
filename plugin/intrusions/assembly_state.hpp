// The counters by which PETSc tracks a matrix's assemblies and changes, which the plugin reads and sets.
#pragma once

#include <petsc/private/matimpl.h>

namespace cudamanaged {

/// An error unless PETSc raises a matrix's object state once after an edit, and once in an assembly. The plugin tells
/// its own changes from the user's by that count.
void require_known_state_counts();

/// Whether the matrix was never preallocated, and so gathers its entries in a hash table.
bool collects_entries(Mat mat);
/// Has a matrix that has just been given a new type start a new hash table.
void collect_entries_again(Mat mat);

/// Whether PETSc's next assembly may move the values, to close the gaps in a new pattern.
bool assembly_may_compact(Mat mat);
/// Assembles a matrix whose pattern the plugin has set. The assembly is not counted, so that the user's first one does
/// not drop what they have said about symmetry. The nonzero state ends above `old_pattern`.
void assemble_unseen(Mat mat, PetscObjectState old_pattern);
/// Drops the inverses of its diagonal blocks that an assembled sequential BAIJ matrix keeps.
void forget_inverted_blocks(Mat mat);
/// Between the two halves of an assembly, whether other ranks have sent this one entries.
bool may_receive_entries(Mat mat);
/// After assemble_unseen(), tells PETSc that a later rise of the nonzero state has left nothing to compact.
void note_pattern_compact(Mat mat);

}  // namespace cudamanaged
