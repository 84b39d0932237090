// Scoped access to the arrays of our vectors and matrices, for C++17 and CUDA.
#pragma once

#include <petsccudamanaged.h>

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#if defined(__CUDACC__)
#define PETSC_CUDAMANAGED_ANYWHERE __host__ __device__
#else
#define PETSC_CUDAMANAGED_ANYWHERE
#endif

namespace petsc_cudamanaged {

/// PETSc has already reported it.
class Error : public std::runtime_error {
 public:
  explicit Error(PetscErrorCode code) : std::runtime_error("PETSc error " + std::to_string(code)), code_(code) {}
  PetscErrorCode code() const { return code_; }

 private:
  PetscErrorCode code_;
};

inline void check(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) throw Error(code);
}

/// A local array, valid while its view lives. Trivially copyable, so it can go to a kernel alone or in a struct.
template <class T>
struct Span {
  T* start = nullptr;
  PetscInt length = 0;

  PETSC_CUDAMANAGED_ANYWHERE T* data() const { return start; }
  PETSC_CUDAMANAGED_ANYWHERE PetscInt size() const { return length; }
  PETSC_CUDAMANAGED_ANYWHERE T& operator[](PetscInt i) const { return start[i]; }
  PETSC_CUDAMANAGED_ANYWHERE T* begin() const { return start; }
  PETSC_CUDAMANAGED_ANYWHERE T* end() const { return start + length; }
};

/// An array of arrays that travels in a kernel's arguments.
template <class T, int Capacity>
struct Spans {
  Span<T> each[Capacity];
  int count = 0;

  PETSC_CUDAMANAGED_ANYWHERE int size() const { return count; }
  PETSC_CUDAMANAGED_ANYWHERE const Span<T>& operator[](int k) const { return each[k]; }
};

enum class Access { read, write, read_write };
/// With a `cudaStream_t`, access is for that stream alone and the host does not wait.
using OnStream = std::optional<CUstream_st*>;

/// Holds a Vec's array from VecCUDAManagedGetArray() or its kin, and keeps the Vec alive. Throws Error.
template <Access access>
class View {
 public:
  using Entry = std::conditional_t<access == Access::read, const PetscScalar, PetscScalar>;

  explicit View(Vec vec, OnStream stream = std::nullopt) : vec_(vec), stream_(stream) {
    if constexpr (access == Access::read) {
      check(either(VecCUDAManagedGetArrayRead, VecCUDAManagedGetArrayReadAsync));
    } else if constexpr (access == Access::write) {
      check(either(VecCUDAManagedGetArrayWrite, VecCUDAManagedGetArrayWriteAsync));
    } else {
      check(either(VecCUDAManagedGetArray, VecCUDAManagedGetArrayAsync));
    }
    check(VecGetLocalSize(vec, &span_.length));
    check(PetscObjectReference(reinterpret_cast<PetscObject>(vec)));
  }

  /// A failure here is a dead GPU, which PETSc reports now and again at its next call.
  ~View() {
    if constexpr (access == Access::read) {
      static_cast<void>(either(VecCUDAManagedRestoreArrayRead, VecCUDAManagedRestoreArrayReadAsync));
    } else if constexpr (access == Access::write) {
      static_cast<void>(either(VecCUDAManagedRestoreArrayWrite, VecCUDAManagedRestoreArrayWriteAsync));
    } else {
      static_cast<void>(either(VecCUDAManagedRestoreArray, VecCUDAManagedRestoreArrayAsync));
    }
    static_cast<void>(VecDestroy(&vec_));
  }

  View(const View&) = delete;
  View& operator=(const View&) = delete;

  Span<Entry> span() const& { return span_; }
  void span() const&& = delete;  ///< It would outlive the access.

 private:
  template <class Plain, class Ordered>
  PetscErrorCode either(Plain plain, Ordered ordered) {
    return stream_ ? ordered(vec_, &span_.start, *stream_) : plain(vec_, &span_.start);
  }

  Vec vec_;
  OnStream stream_;
  Span<Entry> span_;
};

/// Views of up to `Capacity` Vecs.
template <Access access, int Capacity>
class Views {
 public:
  Views(const Vec* vecs, PetscInt count, OnStream stream = std::nullopt) {
    if (count < 0 || count > Capacity) {
      check(PetscError(PETSC_COMM_SELF, __LINE__, "Views", __FILE__, PETSC_ERR_ARG_OUTOFRANGE, PETSC_ERROR_INITIAL,
                       "These views hold up to %d Vecs, not %" PetscInt_FMT, Capacity, count));
    }
    for (; spans_.count < count; ++spans_.count)
      spans_.each[spans_.count] = views_[spans_.count].emplace(vecs[spans_.count], stream).span();
  }

  Spans<typename View<access>::Entry, Capacity> spans() const& { return spans_; }
  void spans() const&& = delete;

 private:
  std::array<std::optional<View<access>>, Capacity> views_;
  Spans<typename View<access>::Entry, Capacity> spans_;
};

/// A block of a matrix. Trivially copyable.
template <class T>
struct Csr {
  PetscInt rows = 0;
  const PetscInt* row_start = nullptr;
  const PetscInt* column = nullptr;
  Span<T> values;
};

/// Holds a block's arrays from MatCUDAManagedGetCSR() or its kin, and keeps the Mat alive. Throws Error.
template <class Entry>
class CsrView {
 public:
  explicit CsrView(Mat mat, MatCUDAManagedBlock block = MAT_CUDAMANAGED_DIAGONAL) : mat_(mat), block_(block) {
    Span<Entry>& values = csr_.values;
    if constexpr (std::is_const_v<Entry>) {
      check(MatCUDAManagedGetCSRRead(mat, block, &values.length, &csr_.row_start, &csr_.column, &values.start));
    } else {
      check(MatCUDAManagedGetCSR(mat, block, &values.length, &csr_.row_start, &csr_.column, &values.start));
    }
    if (csr_.row_start) check(MatGetLocalSize(mat, &csr_.rows, nullptr));
    check(PetscObjectReference(reinterpret_cast<PetscObject>(mat)));
  }

  ~CsrView() {
    static_cast<void>((std::is_const_v<Entry> ? MatCUDAManagedRestoreCSRRead : MatCUDAManagedRestoreCSR)(mat_, block_));
    static_cast<void>(MatDestroy(&mat_));
  }

  CsrView(const CsrView&) = delete;
  CsrView& operator=(const CsrView&) = delete;

  Csr<Entry> csr() const& { return csr_; }
  void csr() const&& = delete;

 private:
  Mat mat_;
  MatCUDAManagedBlock block_;
  Csr<Entry> csr_;
};

using ReadCsrView = CsrView<const PetscScalar>;
using ReadWriteCsrView = CsrView<PetscScalar>;
using ReadView = View<Access::read>;
using WriteView = View<Access::write>;
using ReadWriteView = View<Access::read_write>;
template <int Capacity>
using ReadViews = Views<Access::read, Capacity>;
template <int Capacity>
using WriteViews = Views<Access::write, Capacity>;
template <int Capacity>
using ReadWriteViews = Views<Access::read_write, Capacity>;

}  // namespace petsc_cudamanaged
