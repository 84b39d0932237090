// A standard Vec's private data starts with its array pointers. The plugin frees the heap array, and keeps the first
// pointer at the host's address of our array, for code that reads it directly.
#pragma once

#include <petsc/private/vecimpl.h>

namespace cudamanaged {

struct VecHeader {
  VECHEADER
};

inline VecHeader& header_of(Vec vec) { return *static_cast<VecHeader*>(vec->data); }

/// An error unless the header is as described. Call it before a Vec becomes ours.
void require_known_vec_header();

/// Gives a Vec with a layout the type `seq` or `mpi`, and no array.
void become_standard_without_array(Vec vec, VecType type);

/// True of the first Vec from the standard VecDuplicateVecs(), which owns the array of them all.
bool shares_allocation(Vec vec);

}  // namespace cudamanaged
