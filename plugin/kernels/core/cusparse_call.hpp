// What the users of cuSPARSE share.
#pragma once

#include <cusparse.h>

#include <type_traits>

#include "kernels/core/library_call.hpp"
#include "kernels/sparse/device_csr.hpp"
#include "runtime/error.hpp"

namespace cudamanaged::cusparse {

#define CUDAMANAGED_CUSPARSE(name)                                                                         \
  [] {                                                                                                     \
    static auto* const function = library_function<decltype(name)>("cusparse", CUSPARSE_VER_MAJOR, #name); \
    return function;                                                                                       \
  }()

inline void check(cusparseStatus_t status, const Location& where = {}) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  fail({status == CUSPARSE_STATUS_ALLOC_FAILED ? Failure::out_of_memory : Failure::gpu, where},
       "cuSPARSE failed: ", CUDAMANAGED_CUSPARSE(cusparseGetErrorString)(status));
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
  if (!handle) shared = handle = make(CUDAMANAGED_CUSPARSE(cusparseCreate), CUDAMANAGED_CUSPARSE(cusparseDestroy));
  return handle;
}

inline Owned<cusparseSpMatDescr_t> describe(const DeviceRows& csr, const Scalar* values) {
  return make(CUDAMANAGED_CUSPARSE(cusparseCreateCsr), CUDAMANAGED_CUSPARSE(cusparseDestroySpMat), csr.rows,
              csr.columns, csr.entries, const_cast<std::int32_t*>(csr.row_start), const_cast<std::int32_t*>(csr.column),
              const_cast<Scalar*>(values), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
              scalar_data_type);
}

inline Owned<cusparseDnVecDescr_t> describe(std::int32_t size, const Scalar* entries) {
  return make(CUDAMANAGED_CUSPARSE(cusparseCreateDnVec), CUDAMANAGED_CUSPARSE(cusparseDestroyDnVec), size,
              const_cast<Scalar*>(entries), scalar_data_type);
}

/// cuSPARSE 12 faults on arrays that are not aligned to 16 bytes, such as a slice at an odd offset.
inline bool aligned(const void* array) { return reinterpret_cast<std::uintptr_t>(array) % 16 == 0; }

}  // namespace cudamanaged::cusparse
