// The life of our sparse Mats: each is an AIJ or a BAIJ matrix with some operations replaced.
#pragma once

#include <array>

#include "intrusions/linker_tables.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/given_csr.hpp"
#include "mat/storage/state.hpp"
#include "mat/storage/values.hpp"

namespace cudamanaged {

void register_mat_types();
/// MatSetType() between a parent and our type keeps what the matrix has, as it does from AIJ to AIJ.
void keep_matrices_through_retyping(Redirections& redirections);
/// Other packages' factorisations, and PETSc's products on the host, read the values without asking.
void announce_host_readers(Redirections& redirections);
// These functions belong to another type, or have no entry in the table that we may replace.
void redirect_colouring(Redirections& redirections);
void redirect_copies(Redirections& redirections);
void redirect_maij(Redirections& redirections);
void redirect_nests(Redirections& redirections);
void redirect_shell_products(Redirections& redirections);

/// Removes the composed functions that the parent type does not know of.
void drop_our_functions(Mat mat);

MatFlags& flags_of(Mat mat);
/// Moves an assembled matrix's values to our memory.
void settle_values(Mat mat);

/// Makes a matrix of a parent type ours, in place.
void take_over(Mat mat, OldValues old = OldValues::keep);
/// Gives our type to the two parts of an assembled parallel matrix, which PETSc often replaces with plain ones.
void take_over_parts(Mat mat);
/// Makes one of ours plain again, in place. Its values stay in our memory until PETSc frees them.
void hand_back(Mat mat);

/// An error unless the pattern is valid. Neither uses the queue nor touches `values`.
OwnedMat create_on_csr(std::unique_ptr<GivenCsr> given);

}  // namespace cudamanaged
