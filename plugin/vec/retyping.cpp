// PETSc changes a Vec's type by destroying it and making another, which keeps the values and nothing else.
#include <string_view>

#include "intrusions/worn_names.hpp"
#include "petsccudamanaged.h"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

bool names_one_of(Vec vec, std::string_view type, const char* either, const char* parallel, const char* sequential) {
  return type == either || type == parallel || (type == sequential && size_of(comm_of(vec)) == 1);
}

/// Whether a new Vec would lose something of this standard one: its ghosts, or its place on the user's array.
bool has_more_than_values(Vec vec) {
  if (!has_type(vec, VECSEQ) && !has_type(vec, VECMPI)) return false;
  require_known_vec_header();
  const VecHeader& header = header_of(vec);
  return local_form_of(vec) || (header.array && !header.array_allocated && !header.unplacedarray);
}

void set_type(Vec vec, VecType type) {
  if (!vec || !type) return call(onward<VecSetType>(vec, type));
  const bool to_ours = names_one_of(vec, type, VECCUDAMANAGED, VECMPICUDAMANAGED, VECSEQCUDAMANAGED);
  const VecState* const state = VecState::find(vec);
  if (state && state->local_form) {
    require(to_ours || names_one_of(vec, type, VECSTANDARD, VECMPI, VECSEQ), Failure::unsupported,
            "A ghosted " VECCUDAMANAGED " Vec cannot become ", type, ". Make a new Vec, and use VecCopy()");
  } else if (!state && to_ours && has_more_than_values(vec)) {
    convert_vec(vec);
  } else {
    call(onward<VecSetType>(vec, type));
  }
}

void set_ghosts(Vec vec, PetscInt count, const PetscInt* ghosts) {
  const bool is_ours = vec && VecState::find(vec);
  if (is_ours) {
    wear_type_name(object(vec), VECMPICUDAMANAGED);  // A Vec that has ghosts already may be named "mpi".
    call(onward<VecSetType>(vec, VECMPI));
  }
  call(onward<VecMPISetGhost>(vec, count, ghosts));
  if (is_ours) convert_vec(vec);
}

}  // namespace

void keep_vectors_through_retyping(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(VecSetType, entry<set_type>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(VecMPISetGhost, entry<set_ghosts>));
}

}  // namespace cudamanaged
