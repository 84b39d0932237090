// Each family of Mat operations fills in its part of the table.
#pragma once

#include <petsc/private/matimpl.h>

#include "petsc/errors.hpp"

namespace cudamanaged {

enum class Distribution { sequential, parallel };

Distribution distribution_of(Mat mat);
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

/// How much of a matrix's values a call on the host touches.
enum class Touch { all, few, fills };  // `fills` sets a few, as one of a run of such calls.

/// While it lives, PETSc works on a matrix on the host. Counts that, and makes the values safe to touch.
class HostWork {
 public:
  HostWork(Mat mat, const char* name, Touch touch = Touch::all);
  ~HostWork() { innermost_ = outer_; }
  HostWork(const HostWork&) = delete;
  HostWork& operator=(const HostWork&) = delete;

  static const HostWork* innermost() { return innermost_; }
  /// What MatSeqAIJGetArray() and its kin call.
  static void before_array_access(Mat block, bool writes);

 private:
  static inline const HostWork* innermost_ = nullptr;
  const HostWork* outer_ = innermost_;
  const char* name_;
  bool sparse_;
};

/// The parent's version of an operation.
template <auto Member, class... Args>
void run_on_host(const char* name, Mat mat, Args... args) {
  const HostWork work(mat, name);
  call((parent_ops(distribution_of(mat)).*Member)(mat, args...));
}

}  // namespace cudamanaged
