// MatCreateDenseFromVecType() refuses every Vec type that PETSc does not know. Explicit Schur complements and the
// dense quasi-Newton methods call it, so ours are passed off as one that it does know.
#include <string_view>

#include "exec/context.hpp"
#include "intrusions/linker_tables.hpp"
#include "mat/ops/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

void create_dense(MPI_Comm comm, VecType type, PetscInt m, PetscInt n, PetscInt global_m, PetscInt global_n,
                  PetscInt lda, PetscScalar* data, Mat* result) {
  if (names_our_type(type)) {
    Device& device = *context().device;
    if (data) device.wait_for_user();
    // The matrix's memory should be of the type that our Vecs report. A debug build would not let the two meet.
    const auto kind = data ? device.runtime->classify(data).kind : PointerInfo::Kind::pinned;
    const bool on_gpu = kind == PointerInfo::Kind::device ||
                        (kind != PointerInfo::Kind::heap && device.queue.has_peer() && !PetscDefined(USE_DEBUG));
    type = on_all_ranks(comm, on_gpu) ? VECCUDA : VECSTANDARD;
  }
  call(MatCreateDenseFromVecType(comm, type, m, n, global_m, global_n, lda, data, result));
}

}  // namespace

void adapt_dense_constructor(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatCreateDenseFromVecType, entry<create_dense>, Callers::all));
}

}  // namespace cudamanaged
