// The life of our dense Mats: each is one of PETSc's, whose array and some of whose operations we have taken over.
#pragma once

#include <petscmat.h>

#include <vector>

#include "exec/operation.hpp"
#include "intrusions/linker_tables.hpp"
#include "mat/dense/array.hpp"

namespace cudamanaged {

void register_dense_types();
/// MatCreateDenseFromVecType() gives our type for our Vecs, and the accessors of PETSc's CUDA type take it.
void redirect_dense_functions(Redirections& redirections);
void redirect_stock_dense_accessors(Redirections& redirections);

/// With zeros of its own if the array is null. A leading dimension below 1 means the local rows. Collective.
OwnedMat create_dense(MPI_Comm comm, PetscInt m, PetscInt n, PetscInt global_m, PetscInt global_n, PetscInt lda,
                      PetscScalar* array);
/// With the layouts of a matrix of any type, and zeros. Collective.
OwnedMat create_dense_like(Mat model);
/// With no array until DenseArray::stand_on(). Collective.
OwnedMat create_dense_without_array(MPI_Comm comm, PetscInt m, PetscInt global_m, PetscInt columns, PetscInt lda);

/// Makes a plain dense matrix ours, in place.
void take_over_dense(Mat mat);
/// Makes one of ours plain, with its values.
void hand_back_dense(Mat mat);
/// MatCopy() between dense matrices of any types.
void copy_dense(Mat from, Mat to, MatStructure structure);
/// Chooses our kernels for a product whose second factor is dense, and returns whether there are any.
bool choose_dense_product(Mat result);
/// If PETSc would multiply our dense matrix column by column, has the product do so where the columns are.
void replace_column_loop(Mat result);
/// y = A x, or its transpose times x, for a sparse matrix of ours, on the device. Returns the flops. Collective.
double multiply_sparse(Operation& operation, Mat sparse, bool transposed, const Panel& x, const Panel& y);
/// The sums of magnitudes, or else of squares, down each column of a rank's rows.
std::vector<Real> column_sums(Operation& operation, const Panel& panel, NormType type);

}  // namespace cudamanaged
