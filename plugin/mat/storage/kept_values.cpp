#include "mat/storage/kept_values.hpp"

#include <cstring>

#include "exec/array_requests.hpp"
#include "intrusions/assembly_state.hpp"
#include "intrusions/dense_fields.hpp"
#include "intrusions/free_hook.hpp"
#include "intrusions/seqaij_fields.hpp"
#include "mat/storage/given_csr.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/seq_matrix.hpp"
#include "mat/storage/values.hpp"

namespace cudamanaged {
namespace {

struct KeptArray {
  static constexpr const char* attached_as = "cudamanaged_kept_array";

  const PetscScalar* start;
  Access access;
};

void note_kept(Mat mat, const PetscScalar* array, Access access) {
  const std::optional<Access> before = kept_access(mat, array);
  if (!before || (before == Access::read && access != Access::read))
    attach(mat, KeptArray::attached_as, std::make_unique<KeptArray>(KeptArray{array, access}));
}

void before_reading(Mat mat, const PetscScalar**) { keep_values(mat, Access::read); }
void before_writing(Mat mat, PetscScalar**) { keep_values(mat, Access::update); }
/// Quicker than is_ours(), for each MatSetValues() of a parallel matrix of PETSc's own.
bool may_be_ours(Mat mat, PetscScalar**) {
  return !mat || !object(mat)->type_name || std::strcmp(object(mat)->type_name, MATSEQAIJ) != 0;
}
void before_getting_csr(Mat mat, const PetscInt**, const PetscInt**, PetscScalar** values, PetscMemType*) {
  if (values) keep_values(mat, Access::update);
}

/// A dense matrix of ours sees its own accessors. A plain one is only noted, so that the switch leaves its array alone.
template <class... Args>
void before_getting_dense(Mat mat, Args...) {
  if (!mat || !(has_type(mat, MATSEQDENSE) || has_type(mat, MATMPIDENSE))) return;
  const auto lock = lock_host_access();
  Mat local = nullptr;
  call(MatDenseGetLocalMatrix(mat, &local));
  if (local && local->preallocated) note_kept(local, dense_array_of(local), Access::update);
}

}  // namespace

void keep_values(Mat mat, Access access) {
  constexpr const char* reason = "kept pointers";
  if (!mat || !(is_ours(mat) || is_plain(mat)) || distribution_of(mat) == Distribution::parallel) return;
  const auto lock = lock_host_access();
  if (!mat->preallocated || collects_entries(mat)) return;
  if (is_ours(mat)) move_values(mat);  // This is the last chance.
  const PetscScalar* const values = values_of(mat);
  note_kept(mat, values, access);
  for (const std::shared_ptr<Buffer>& buffer : {buffer_given_as(values), given_device_values(mat, values)}) {
    if (buffer) buffer->keep(Buffer::Upkeep::by_owner, reason);
  }
  if (is_ours(mat)) SeqMatrix::of(mat).note_kept_values();
}

std::optional<Access> kept_access(Mat mat, const PetscScalar* array) {
  const auto* const kept = attached<KeptArray>(mat, KeptArray::attached_as);
  return kept && kept->start == array ? std::optional(kept->access) : std::nullopt;
}

void watch_mat_accessors(Redirections& redirections) {
  using Array = PetscScalar**;
  using ConstArray = const PetscScalar**;
  using Type = PetscMemType*;
  redirections.insert(
      redirections.end(),
      {CUDAMANAGED_WATCHED_ACCESSOR(MatSeqAIJGetArray, before_writing, may_be_ours),
       CUDAMANAGED_WATCHED_ACCESSOR(MatSeqAIJGetArrayWrite, before_writing),
       CUDAMANAGED_WATCHED_ACCESSOR(MatSeqAIJGetArrayRead, before_reading),
       CUDAMANAGED_WATCHED_ACCESSOR(MatSeqAIJGetCSRAndMemType, before_getting_csr),
       CUDAMANAGED_WATCHED_ACCESSOR(MatSeqBAIJGetArray, before_writing),
       CUDAMANAGED_WATCHED_ACCESSOR(MatDenseGetArray, before_getting_dense<Array>),
       CUDAMANAGED_WATCHED_ACCESSOR(MatDenseGetArrayWrite, before_getting_dense<Array>),
       CUDAMANAGED_WATCHED_ACCESSOR(MatDenseGetArrayRead, before_getting_dense<ConstArray>),
       CUDAMANAGED_WATCHED_ACCESSOR(MatDenseGetColumn, (before_getting_dense<PetscInt, Array>)),
       CUDAMANAGED_WATCHED_ACCESSOR(MatDenseGetArrayAndMemType, (before_getting_dense<Array, Type>)),
       CUDAMANAGED_WATCHED_ACCESSOR(MatDenseGetArrayWriteAndMemType, (before_getting_dense<Array, Type>)),
       CUDAMANAGED_WATCHED_ACCESSOR(MatDenseGetArrayReadAndMemType, (before_getting_dense<ConstArray, Type>))});
}

}  // namespace cudamanaged
