// Each family of Mat operations fills in its part of the table.
#pragma once

#include <petsc/private/matimpl.h>

#include "intrusions/composed_functions.hpp"
#include "mat/storage/host_work.hpp"
#include "petsc/errors.hpp"

namespace cudamanaged {

/// The table of a new seqaij or mpiaij matrix.
const _MatOps& parent_ops(Distribution distribution);

void set_multiply_ops(_MatOps& ops, Distribution distribution);
void set_sor_ops(_MatOps& ops, Distribution distribution);
void set_edit_ops(_MatOps& ops);
void set_zeroing_ops(_MatOps& ops);
void set_combining_ops(_MatOps& ops);
void set_summary_ops(_MatOps& ops);
void set_product_ops(_MatOps& ops);
void set_host_ops(_MatOps& ops, Distribution distribution);
void set_conversion_ops(_MatOps& ops);
void set_extraction_ops(_MatOps& ops);
void compose_storing_functions(Mat mat);
/// Puts back the parent's, and hands them what was stored.
void uncompose_storing_functions(Mat mat);
void compose_coo_functions(Mat mat);
/// Puts back the parent's, unless the matrix has COO maps of ours.
void uncompose_coo_functions(Mat mat);
/// Other GPU types keep their own COO maps under the name that ours have.
void hide_coo_maps_from_other_types(Mat mat);
/// An error unless the matrix was preallocated for COO values while it was ours.
std::size_t coo_count(Mat mat);
/// Chooses our kernels for a product that has one factor of ours, or else the algorithm that the parent would.
void choose_product_algorithm(Mat result);
/// Says whether the algorithm chosen for a product reads its factors on the host.
void mark_host_product(Mat result, bool on_host);

/// Returns false, having done nothing, unless `to` is plain AIJ with the pattern of `from`. Collective.
bool copy_to_plain_twin(Mat from, Mat to, MatStructure structure);
/// PETSc is about to refill a result in place, perhaps with no accessor and no change of state.
void expect_refill(Mat result);
/// For a MAIJ matrix on one of ours, an equal matrix of ours, which the MAIJ one keeps. Otherwise the matrix itself.
/// Collective.
Mat expanded(Mat mat);

/// The function that a new matrix of the parent type has under a name.
template <class Function>
Function parents_function(Distribution distribution, const char* name) {
  OwnedMat probe;
  call(MatCreate(PETSC_COMM_SELF, probe.out()));
  call(MatSetType(probe, parent_type(distribution)));
  return composed<Function>(probe.get(), name);
}

/// The parent's version of an operation.
template <auto Member, class... Args>
void run_on_host(const char* name, Mat mat, Args... args) {
  const HostWork work(mat, name);
  call((parent_ops(distribution_of(mat)).*Member)(mat, args...));
}

}  // namespace cudamanaged
