// MatCreateDenseFromVecType() refuses every Vec type that PETSc does not know. Explicit Schur complements and the
// dense quasi-Newton methods call it, so ours are passed off as one that it does know.
#include <string_view>

#include "mat/type.hpp"
#include "petsc/context.hpp"
#include "petsc/redirect.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

void create_dense(MPI_Comm comm, VecType type, PetscInt m, PetscInt n, PetscInt global_m, PetscInt global_n,
                  PetscInt lda, PetscScalar* data, Mat* result) {
  if (type && std::string_view(type).find(VECCUDAMANAGED) != std::string_view::npos) {
    Device& device = *context().device;
    if (data) device.wait_for_user();
    const bool host_reaches = !data || device.runtime->classify(data).kind != PointerInfo::Kind::device;
    type = on_all_ranks(comm, host_reaches) ? VECSTANDARD : VECCUDA;
  }
  call(MatCreateDenseFromVecType(comm, type, m, n, global_m, global_n, lda, data, result));
}

}  // namespace

void adapt_dense_constructor() {
  redirect_calls("MatCreateDenseFromVecType", reinterpret_cast<void (*)()>(entry<create_dense>));
}

}  // namespace cudamanaged
