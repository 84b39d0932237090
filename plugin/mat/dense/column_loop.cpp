// A matrix with no product of its own is applied to each column in turn. In a CUDA build, PETSc's loop first binds the
// dense matrices to the host, or converts them in place to its own CUDA type, which lets go of a wrapped array.
#include "mat/dense/type.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {
namespace {

using Phase = PetscErrorCode (*)(Mat);

/// PETSc does not export the function.
Phase find_petscs_loop() {
  OwnedMat shell;
  OwnedMat dense;
  OwnedMat result;
  call(MatCreateShell(PETSC_COMM_SELF, 0, 0, 0, 0, nullptr, shell.out()));
  call(MatCreateSeqDense(PETSC_COMM_SELF, 0, 0, nullptr, dense.out()));
  call(MatProductCreate(shell, dense, nullptr, result.out()));
  call(MatProductSetType(result, MATPRODUCT_AB));
  call(MatProductSetFromOptions(result));
  call(MatProductSymbolic(result));
  return result.get()->ops->productnumeric;
}

void multiply_each_column(Mat result) {
  const Mat_Product& product = *result->product;
  for (PetscInt k = 0; k < product.B->cmap->N; ++k) {
    Vec x = nullptr;
    Vec y = nullptr;
    call(MatDenseGetColumnVecRead(product.B, k, &x));
    call(MatDenseGetColumnVecWrite(result, k, &y));
    const PetscErrorCode outcome = (product.type == MATPRODUCT_AB ? MatMult : MatMultTranspose)(product.A, x, y);
    call(MatDenseRestoreColumnVecWrite(result, k, &y));
    call(MatDenseRestoreColumnVecRead(product.B, k, &x));
    call(outcome);
  }
  result->assembled = PETSC_TRUE;
}

}  // namespace

void replace_column_loop(Mat result) {
  if (!is_our_dense(result->product->B)) return;
  static const Phase petscs = find_petscs_loop();
  if (result->ops->productnumeric == petscs) result->ops->productnumeric = entry<multiply_each_column>;
}

}  // namespace cudamanaged
