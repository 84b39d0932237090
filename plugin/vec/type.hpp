// The life of our Vecs: each is a seq or mpi Vec whose array and operations we have taken over.
#pragma once

#include <functional>

#include "exec/vec_state.hpp"
#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

void register_vec_types();
/// Whether the Vec is ours, and the program has replaced any of its arithmetic, which no shortcut may then pass by.
bool has_replaced_ops(Vec vec);
/// VecSetType() and VecMPISetGhost() keep a Vec's ghosts and its user's array, as they do for the standard types.
void keep_vectors_through_retyping(Redirections& redirections);

/// Whether the Vec, which may be null, is one of PETSc's own seq or mpi Vecs.
inline bool is_standard(Vec vec) {
  return vec && !VecState::find(vec) && (has_type(vec, VECSEQ) || has_type(vec, VECMPI));
}

/// The parts of a nest at any depth, or else the Vec itself. None for null.
std::vector<Vec> leaves_of(Vec vec);

/// Null unless the Vec is a ghosted one of type mpi. The Vec keeps it alive.
Vec local_form_of(Vec vec);

/// `make_view` is given the local size. Collective.
OwnedVec create_vec(MPI_Comm comm, PetscInt block_size, PetscInt local_size, PetscInt global_size,
                    const std::function<View(std::size_t)>& make_view);

/// What is in an array that PETSc allocated for a Vec. Zeros need no copy, and with nothing to keep the Vec
/// is left with no array. Values that the program may have a pointer to stay where they are.
enum class Holds { values, values_in_use, zeros, nothing };

/// Makes a Vec of any host type ours, with its values and ghosts. Collective.
void convert_vec(Vec vec, Holds holds = Holds::values);

}  // namespace cudamanaged
