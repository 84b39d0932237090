// The public calls for COO assembly: by blocks, and for a binding to check the length of an array of values.
#include <algorithm>
#include "api/arguments.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/identity.hpp"
#include "petsccudamanaged.h"
#include "vec/coo_plan.hpp"

#include <array>

using namespace cudamanaged;

PetscErrorCode MatCUDAManagedSetPreallocationCOOBlocked(Mat A, PetscInt bs, PetscCUDAManagedOrder order, PetscCount n,
                                                        const PetscInt i[], const PetscInt j[]) {
  return guard(__func__, [&] {
    require_given(A, "The Mat");
    take_if_merging(A);
    require(is_ours(A) && has_blocks(A), Failure::wrong_type, "The Mat has type ", type_name_of(A),
            ", not " MATBAIJCUDAMANAGED ". Use -mat_type " MATBAIJCUDAMANAGED ", or MatSetType()");
    require(order == PETSC_CUDAMANAGED_COLUMN_MAJOR || order == PETSC_CUDAMANAGED_ROW_MAJOR, Failure::out_of_range,
            "The order must be PETSC_CUDAMANAGED_COLUMN_MAJOR or PETSC_CUDAMANAGED_ROW_MAJOR");
    require(on_all_ranks(comm_of(A), bs >= 1), Failure::out_of_range,
            "The block size must be positive on each rank. Here it is ", bs);
    const PetscInt own = PetscAbsInt(A->rmap->bs);
    require(on_all_ranks(comm_of(A), bs == own || (own == 1 && !A->preallocated)), Failure::wrong_size,
            "The block size is ", bs, ", but the matrix's is ", own);
    require(std::max(A->rmap->n, A->rmap->N) >= 0, Failure::wrong_state, "Call MatSetSizes() first");
    const std::array sizes{A->rmap->n, A->cmap->n, A->rmap->N, A->cmap->N};
    require(on_all_ranks(comm_of(A), std::all_of(sizes.begin(), sizes.end(),
                                                 [bs](PetscInt size) { return size < 0 || size % bs == 0; })),
            Failure::wrong_size, "The block size ", bs, " must divide the matrix's local and global sizes");
    preallocate_coo_blocks(A, bs, order == PETSC_CUDAMANAGED_ROW_MAJOR, n, i, j);
  });
}

PetscErrorCode MatCUDAManagedGetCOOCount(Mat A, PetscCount* count) {
  return guard(__func__, [&] {
    require_given(A, "The Mat");
    require_given(count, "The address for the count");
    *count = static_cast<PetscCount>(coo_count(A));
  });
}

PetscErrorCode VecCUDAManagedGetCOOCount(Vec v, PetscCount* count) {
  return guard(__func__, [&] {
    require_given(count, "The address for the count");
    *count = static_cast<PetscCount>(our_vec(v).coo_plan().own_count());
  });
}
