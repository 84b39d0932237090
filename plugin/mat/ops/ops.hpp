// Each family of Mat operations fills in its part of the table.
#pragma once

#include <petsc/private/matimpl.h>

#include "mat/storage/host_work.hpp"
#include "petsc/errors.hpp"

namespace cudamanaged {

/// The table of a new seqaij or mpiaij matrix.
const _MatOps& parent_ops(Distribution distribution);

void set_multiply_ops(_MatOps& ops, Distribution distribution);
void set_edit_ops(_MatOps& ops);
void set_zeroing_ops(_MatOps& ops);
void set_combining_ops(_MatOps& ops);
void set_summary_ops(_MatOps& ops);
void set_product_ops(_MatOps& ops);
void set_host_ops(_MatOps& ops, Distribution distribution);
void set_conversion_ops(_MatOps& ops);
void compose_coo_functions(Mat mat);
/// Puts back the parent's, unless the matrix has COO maps of ours.
void uncompose_coo_functions(Mat mat);
/// Other GPU types keep their own COO maps under the name that ours have.
void hide_coo_maps_from_other_types(Mat mat);
/// An error unless the matrix was preallocated for COO values while it was ours.
std::size_t coo_count(Mat mat);
/// The parent's choice of algorithm, for factors of which some are not ours.
void find_product_as_aij(Mat result);
/// Says whether the algorithm chosen for a product reads its factors on the host.
void mark_host_product(Mat result, bool on_host);

/// The parent's version of an operation.
template <auto Member, class... Args>
void run_on_host(const char* name, Mat mat, Args... args) {
  const HostWork work(mat, name);
  call((parent_ops(distribution_of(mat)).*Member)(mat, args...));
}

}  // namespace cudamanaged
