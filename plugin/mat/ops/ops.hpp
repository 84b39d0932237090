// Each family of Mat operations fills in its part of the table.
#pragma once

#include <petsc/private/matimpl.h>

#include "intrusions/composed_functions.hpp"
#include "mat/storage/host_work.hpp"
#include "petsc/errors.hpp"

namespace cudamanaged {

/// The table of a new matrix of that type.
const _MatOps& parent_ops(Parent parent);

/// Whether the program has replaced an operation of an assembled matrix of ours. A shortcut would then pass it by, so
/// the work must go through the table, as in PETSc.
bool has_replaced_ops(Mat mat);
/// The same for this rank's parts of a parallel one. Other ranks may get another answer.
bool has_replaced_part(Mat mat);
/// The entries of x that a parallel matrix's off-diagonal part multiplies. Collective.
OwnedVec fetch_ghosts(const char* name, Mat mat, Vec x);

void set_multiply_ops(_MatOps& ops, Distribution distribution);
void set_sor_ops(_MatOps& ops, Distribution distribution);
void set_edit_ops(_MatOps& ops);
void set_zeroing_ops(_MatOps& ops);
void set_combining_ops(_MatOps& ops, Parent parent);
void set_summary_ops(_MatOps& ops);
void set_product_ops(_MatOps& ops);
void set_host_ops(_MatOps& ops, Parent parent);
/// Replaces whatever sets values with the parent's plain way of doing so, wrapped.
void set_filling_ops(_MatOps& ops, Parent parent);
void set_conversion_ops(_MatOps& ops);
void set_extraction_ops(_MatOps& ops);
void compose_storing_functions(Mat mat);
/// Puts back the parent's, and hands them what was stored.
void uncompose_storing_functions(Mat mat);
void compose_baij_accessors(Mat mat);
void uncompose_baij_accessors(Mat mat);
void compose_coo_functions(Mat mat);
/// Puts back the parent's, unless the matrix has COO maps of ours.
void uncompose_coo_functions(Mat mat);
/// Other GPU types keep their own COO maps under the name that ours have.
void hide_coo_maps_from_other_types(Mat mat);
/// An error unless the matrix was preallocated for COO values while it was ours.
std::size_t coo_count(Mat mat);
/// MatSetPreallocationCOO() for a BAIJ matrix of ours, by blocks of a size that suits it. Collective.
void preallocate_coo_blocks(Mat mat, PetscInt block, bool by_rows, PetscCount count, const PetscInt* rows,
                            const PetscInt* columns);

/// Reports the side of the arrays that our Vecs give to other packages, which choose their own side by it.
void get_memory_type(Mat mat, PetscMemType* type);

/// Chooses our kernels for a product that has one factor of ours, or else the algorithm that the parent would.
void choose_product_algorithm(Mat result);
/// Says whether the algorithm chosen for a product reads its factors on the host.
void mark_host_product(Mat result, bool on_host);

/// Returns false, having done nothing, unless `to` is plain AIJ with the pattern of `from`. Collective.
bool copy_to_plain_twin(Mat from, Mat to, MatStructure structure);
/// PETSc is about to refill a result in place, perhaps with no accessor and no change of state.
void expect_refill(Mat result);
/// For a BAIJ matrix of ours, or a MAIJ one on an AIJ one of ours, an equal AIJ matrix of ours, which the first keeps.
/// Otherwise the matrix itself. Collective.
Mat expanded(Mat mat);
Mat expanded_blocks(Mat baij);
void forget_expanded_blocks(Mat baij);

/// The function that a new matrix of the parent type has under a name.
template <class Function>
Function parents_function(Parent parent, const char* name) {
  OwnedMat probe;
  call(MatCreate(PETSC_COMM_SELF, probe.out()));
  call(MatSetType(probe, parent_type(parent)));
  return composed<Function>(probe.get(), name);
}

/// The parent's version of an operation.
template <auto Member, class... Args>
void run_on_host(const char* name, Mat mat, Args... args) {
  const HostWork work(mat, name);
  call((parent_ops(parent_of(mat)).*Member)(mat, args...));
}

}  // namespace cudamanaged
