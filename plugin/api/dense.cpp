// The public calls for dense matrices.
#include "api/arguments.hpp"
#include "mat/dense/type.hpp"
#include "petsccudamanaged.h"

using namespace cudamanaged;

PetscErrorCode MatCreateDenseCUDAManagedWithArray(MPI_Comm comm, PetscInt m, PetscInt M, PetscInt N, PetscInt lda,
                                                  PetscScalar array[], Mat* A) {
  return guard(__func__, [&] {
    require_given(A, "The address for the new Mat");
    require(on_all_ranks(comm, m >= 0 && N >= 0 && (lda == PETSC_DECIDE || lda >= m)), Failure::out_of_range,
            "On each rank, the local rows and the columns must be given, and the leading dimension must be at least "
            "the rows. Here they are ",
            m, ", ", N, " and ", lda);
    require(on_all_ranks(comm, array || m == 0 || N == 0), Failure::bad_argument, "The array must not be NULL");
    call(PetscCUDAManagedInitializePackage());
    *A = create_dense(comm, m, PETSC_DECIDE, M, N, lda, array).release();
  });
}

PetscErrorCode MatDenseCUDAManagedCreateColumnVec(Mat A, PetscInt column, Vec* v) {
  return guard(__func__, [&] {
    require_given(A, "The Mat");
    require_given(v, "The address for the new Vec");
    take_if_merging(A);
    require(is_our_dense(A), Failure::wrong_type, "The Mat has type ", type_name_of(A),
            ", not " MATDENSECUDAMANAGED ". Use MatCreateDenseFromVecType(), or MatConvert()");
    require(column >= 0 && column < A->cmap->N, Failure::out_of_range, "Column ", column, " is outside the matrix's ",
            A->cmap->N, " columns");
    const DenseArray& array = DenseArray::of(A);
    static_cast<void>(array.entries());
    OwnedVec vec = create_column_vec(A);
    show_column(vec, array.from(0, column));
    VecState::of(vec).column_of = OwnedMat::share(A);
    *v = vec.release();
  });
}
