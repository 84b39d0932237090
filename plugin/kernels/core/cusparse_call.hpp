// What the users of cuSPARSE share.
#pragma once

#include <cusparse.h>

#include <type_traits>

#include "kernels/sparse/device_csr.hpp"
#include "runtime/error.hpp"

namespace cudamanaged::cusparse {

inline constexpr bool is_double = std::is_same_v<Real, double>;
inline constexpr cudaDataType data_type =
    std::is_same_v<Scalar, Real> ? (is_double ? CUDA_R_64F : CUDA_R_32F) : (is_double ? CUDA_C_64F : CUDA_C_32F);

inline void check(cusparseStatus_t status, const Location& where = {}) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  fail({status == CUSPARSE_STATUS_ALLOC_FAILED ? Failure::out_of_memory : Failure::gpu, where},
       "cuSPARSE failed: ", cusparseGetErrorString(status));
}

/// Destroyed with the function that it is given.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <class Handle, class Destroy, class... Parameters, class... Arguments>
Owned<Handle> make(cusparseStatus_t (*create)(Handle*, Parameters...), Destroy destroy, Arguments... arguments) {
  Handle handle = nullptr;
  check(create(&handle, arguments...));
  return {handle, destroy};
}

/// The cuSPARSE handle that all matrices share, because making one takes a millisecond and some device memory.
inline Owned<cusparseHandle_t> library() {
  static std::weak_ptr<std::remove_pointer_t<cusparseHandle_t>> shared;
  Owned<cusparseHandle_t> handle = shared.lock();
  if (!handle) shared = handle = make(cusparseCreate, cusparseDestroy);
  return handle;
}

inline Owned<cusparseSpMatDescr_t> describe(const DeviceRows& csr, const Scalar* values) {
  return make(cusparseCreateCsr, cusparseDestroySpMat, csr.rows, csr.columns, csr.entries,
              const_cast<std::int32_t*>(csr.row_start), const_cast<std::int32_t*>(csr.column),
              const_cast<Scalar*>(values), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, data_type);
}

inline Owned<cusparseDnVecDescr_t> describe(std::int32_t size, const Scalar* entries) {
  return make(cusparseCreateDnVec, cusparseDestroyDnVec, size, const_cast<Scalar*>(entries), data_type);
}

/// cuSPARSE 12 faults on arrays that are not aligned to 16 bytes, such as a slice at an odd offset.
inline bool aligned(const void* array) { return reinterpret_cast<std::uintptr_t>(array) % 16 == 0; }

/// Library calls as a kernel. Handles are to be made inside `on_gpu`, where our GPU is the current one.
template <class OnGpu, class Twin>
void launch(Queue& queue, const std::vector<Operand>& operands, const OnGpu& on_gpu, const Twin& twin) {
  struct Call final : Kernel {
    Call(const std::vector<Operand>& used, const OnGpu& calls, const Twin& loop)
        : touched(used), gpu(calls), serial(loop) {}
    int run_on_gpu(const Gpu&) const override {
      gpu();
      return 0;
    }
    std::function<void()> serial_twin() const override { return serial; }
    std::vector<Operand> operands() const override { return touched; }

    const std::vector<Operand>& touched;
    const OnGpu& gpu;
    const Twin& serial;
  };
  queue.launch(Call(operands, on_gpu, twin));
}

}  // namespace cudamanaged::cusparse
