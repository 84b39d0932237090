// -cudamanaged. It gives our types to the objects that the program or a DM makes, once their size is known. What PETSc
// makes from those objects follows their type, so PETSc's own calls are left alone.
#pragma once

#include <petscdm.h>

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

// These wrap the redirections that the list has already, so they come last.
void switch_vectors(Redirections& redirections);
void switch_matrices(Redirections& redirections);
void switch_dms(Redirections& redirections);
void switch_systems(Redirections& redirections);
void switch_names(Redirections& redirections);
/// This one comes before the others, which must see the program's own calls.
void switch_gpu_arrays(Redirections& redirections);

/// Whether the array is in device or managed memory. Starts no GPU.
bool is_on_gpu(const void* array);

/// Makes a standard Vec that has just been made ours. Does nothing to another, or to one whose type an option names.
void adopt_new_vec(Vec vec);
/// The same for a Vec whose array the program may have a pointer to. The array stays where it is.
void adopt_vec_in_use(Vec vec);
/// Makes an AIJ, BAIJ or dense matrix ours, or gives a shell our Vecs. Does nothing to another, or to one whose type an
/// option names.
void adopt_mat(Mat mat);
/// Adopts the matrix as soon as it is known to be large enough.
void watch_mat(Mat mat);
bool is_watched(Mat mat);

}  // namespace cudamanaged
