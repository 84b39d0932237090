// MatDenseCUDAGetArray() and its kin go straight to the data of PETSc's CUDA type. Programs call them on what
// MatCreateDenseFromVecType() gives for a GPU's Vecs.
#include <cuda_runtime_api.h>

#include "mat/dense/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

#if defined(PETSC_HAVE_CUDA)
namespace {

template <auto Stock, auto Get, class Entry>
void get(Mat mat, Entry** array) {
  if (!mat || !is_our_dense(mat)) return call(onward<Stock>(mat, array));
  PetscMemType type = PETSC_MEMTYPE_HOST;
  call(Get(mat, array, &type));
  require(PetscMemTypeDevice(type) || !*array, Failure::wrong_state,
          "The " MATDENSECUDAMANAGED " matrix has its array on the host");
}

template <auto Stock, auto Ours, class... Args>
void either(Mat mat, Args... args) {
  call(mat && is_our_dense(mat) ? Ours(mat, args...) : onward<Stock>(mat, args...));
}

/// The array is cudaMalloc()'s.
void replace(Mat mat, const PetscScalar* array) {
  if (!mat || !is_our_dense(mat)) return call(onward<MatDenseCUDAReplaceArray>(mat, array));
  DenseArray::of(mat).replace(const_cast<PetscScalar*>(array), [](void* given) { static_cast<void>(cudaFree(given)); });
}

}  // namespace

#define GET(kind, Entry)                              \
  CUDAMANAGED_REDIRECTION(MatDenseCUDAGetArray##kind, \
                          (entry<get<MatDenseCUDAGetArray##kind, MatDenseGetArray##kind##AndMemType, Entry>>))
#define EITHER(stock, ours, Argument) CUDAMANAGED_REDIRECTION(stock, (entry<either<stock, ours, Argument>>))

void redirect_stock_dense_accessors(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {GET(, PetscScalar), GET(Read, const PetscScalar), GET(Write, PetscScalar),
       EITHER(MatDenseCUDARestoreArray, MatDenseRestoreArrayAndMemType, PetscScalar**),
       EITHER(MatDenseCUDARestoreArrayRead, MatDenseRestoreArrayReadAndMemType, const PetscScalar**),
       EITHER(MatDenseCUDARestoreArrayWrite, MatDenseRestoreArrayWriteAndMemType, PetscScalar**),
       EITHER(MatDenseCUDAPlaceArray, MatDensePlaceArray, const PetscScalar*),
       CUDAMANAGED_REDIRECTION(MatDenseCUDAResetArray, (entry<either<MatDenseCUDAResetArray, MatDenseResetArray>>)),
       CUDAMANAGED_REDIRECTION(MatDenseCUDAReplaceArray, entry<replace>)});
}
#else
void redirect_stock_dense_accessors(Redirections&) {}
#endif

}  // namespace cudamanaged
