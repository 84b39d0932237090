#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include <cstdio>

#include "exec/context.hpp"
#include "exec/sharing.hpp"
#include "exec/vec_state.hpp"
#include "ksp/register.hpp"
#include "mat/storage/identity.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

bool is_sparse_on_host(Mat mat) {
  PetscBool found = PETSC_FALSE;
  call(PetscObjectTypeCompareAny(object(mat), &found, MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ,
                                 MATMPISBAIJ, ""));
  return found;
}

}  // namespace

void warn_of_mixed_types(KSP ksp) {
  Mat mat = ksp->pc ? ksp->pc->mat : nullptr;
  if (!mat || !existing_context() || context().has_warned_of_mixed_types || merges_ranks()) return;
  const bool has_host_vec = is_ours(mat) && (is_standard(ksp->vec_sol) || is_standard(ksp->vec_rhs));
  const bool has_host_mat = is_sparse_on_host(mat) && (VecState::find(ksp->vec_sol) || VecState::find(ksp->vec_rhs));
  if (!has_host_vec && !has_host_mat) return;
  context().has_warned_of_mixed_types = true;
  if (rank_in(comm_of(ksp)) > 0) return;
  if (has_host_vec) {
    std::fprintf(
        stderr,
        "cudamanaged: a solve has our matrix but a Vec of a host type, so it does not stay on the GPU. Take the Vecs "
        "from MatCreateVecs()%s\n",
        switch_is_on() ? ", and name no other type in an option"
                       : ", or run with -cudamanaged or -vec_type cudamanaged");
    return;
  }
  std::fprintf(
      stderr, "cudamanaged: a solve has our Vecs but a matrix of type %s, so it does not stay on the GPU. %s\n",
      object(mat)->type_name,
      switch_is_on() ? "The switch leaves SBAIJ, a matrix on the program's own arrays, and a type that an option names"
                     : "Give the matrix the type aijcudamanaged or baijcudamanaged, by -cudamanaged, -mat_type, "
                       "-dm_mat_type or MatConvert()");
}

}  // namespace cudamanaged
