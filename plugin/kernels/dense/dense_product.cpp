#include "kernels/dense/dense_product.hpp"

#include <cublas_v2.h>

#include "kernels/core/library_call.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

void check(cublasStatus_t status, const Location& where = {}) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail({status == CUBLAS_STATUS_ALLOC_FAILED ? Failure::out_of_memory : Failure::gpu, where},
       "cuBLAS failed with status ", status);
}

cublasOperation_t operation_for(Flip flip) {
  return flip == Flip::none ? CUBLAS_OP_N : flip == Flip::transposed ? CUBLAS_OP_T : CUBLAS_OP_C;
}

Scalar flipped(Scalar value, Flip flip) { return flip == Flip::adjoint ? conjugate(value) : value; }

}  // namespace

struct Blas::Library {
  Library() { check(function<decltype(cublasCreate_v2)>("cublasCreate_v2")(&handle)); }
  ~Library() { destroy(handle); }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  template <class Function>
  static Function* function(const char* name) {
    return library_function<Function>("cublas", CUBLAS_VER_MAJOR, name);
  }

  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                              const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                              cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  Gemm* gemm = function<Gemm>("cublasGemmEx");
  decltype(cublasDestroy_v2)* destroy = function<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
  cublasHandle_t handle = nullptr;
};

void run_serial(const DenseProduct& product) {
  const Panel &a = product.a, &b = product.b, &c = product.c;
  for (std::size_t j = 0; j < c.columns; ++j) {
    Scalar* const result = c.at + j * c.stride;
    const auto factor = [&](std::size_t k) {
      return flipped(b.at[product.flip_b == Flip::none ? j * b.stride + k : k * b.stride + j], product.flip_b);
    };
    for (std::size_t i = 0; i < c.rows; ++i) result[i] = is_zero(product.beta) ? Scalar(0) : product.beta * result[i];
    for (std::size_t line = 0; line < a.columns; ++line) {
      const Scalar* const column = a.at + line * a.stride;
      if (product.flip_a == Flip::none) {
        const Scalar weight = product.alpha * factor(line);
        for (std::size_t i = 0; i < a.rows; ++i) result[i] += weight * column[i];
      } else {
        Scalar sum(0);
        for (std::size_t k = 0; k < a.rows; ++k) sum += flipped(column[k], product.flip_a) * factor(k);
        result[line] += product.alpha * sum;
      }
    }
  }
}

void Blas::multiply(Queue& queue, const DenseProduct& product) {
  const Panel &a = product.a, &b = product.b, &c = product.c;
  if (c.size() == 0 || product.inner() == 0) return launch_for_each(queue, CombinePanels(c, 0, {}, product.beta));
  const auto on_gpu = [&] {
    if (!library_) library_ = std::make_shared<Library>();
    const auto count = [](std::size_t size) { return static_cast<int>(size); };
    check(library_->gemm(library_->handle, operation_for(product.flip_a), operation_for(product.flip_b), count(c.rows),
                         count(c.columns), count(product.inner()), &product.alpha, a.at, scalar_data_type,
                         count(a.stride), b.at, scalar_data_type, count(b.stride), &product.beta, c.at,
                         scalar_data_type, count(c.stride), is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT));
  };
  launch_library_call(queue, {reading(a.at, a.extent()), reading(b.at, b.extent()), writing(c.at, c.extent())}, on_gpu,
                      [product] { run_serial(product); });
}

}  // namespace cudamanaged
