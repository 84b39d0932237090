// Small conveniences for PETSc's objects and scalars in C++.
#pragma once

#include <petscksp.h>
#include <petscsf.h>

#include <cstring>
#include <memory>
#include <type_traits>

#include "kernels/core/scalar.hpp"
#include "petsc/errors.hpp"

namespace cudamanaged {

static_assert(std::is_same_v<Index, PetscInt> && sizeof(Scalar) == sizeof(PetscScalar));

template <class Handle>
PetscObject object(Handle handle) {
  return reinterpret_cast<PetscObject>(handle);
}

template <class Handle>
MPI_Comm comm_of(Handle handle) {
  return PetscObjectComm(object(handle));
}

template <class Handle>
PetscObjectState state_number(Handle handle) {
  PetscObjectState state = 0;
  call(PetscObjectStateGet(object(handle), &state));
  return state;
}

template <class Handle>
PetscObjectId id_of(Handle handle) {
  PetscObjectId id = 0;
  call(PetscObjectGetId(object(handle), &id));
  return id;
}

template <class Handle>
bool has_type(Handle handle, const char* type) {
  PetscBool same = PETSC_FALSE;
  call(PetscObjectTypeCompare(object(handle), type, &same));
  return same;
}

template <class Handle>
bool has_base_type(Handle handle, const char* type) {
  PetscBool same = PETSC_FALSE;
  call(PetscObjectBaseTypeCompare(object(handle), type, &same));
  return same;
}

/// Whether a type's name, which may be null, is that of one of our Vec or Mat types.
inline bool names_our_type(const char* type) { return type && std::strstr(type, "cudamanaged"); }

/// Only a PETSc built for GPUs remembers VecBindToCPU() and MatBindToCPU().
template <class Handle>
bool bound_to_host([[maybe_unused]] Handle handle) {
#if defined(PETSC_HAVE_DEVICE)
  return handle->boundtocpu;
#else
  return false;
#endif
}

inline int size_of(MPI_Comm comm) {
  int size = 0;
  call_mpi(MPI_Comm_size(comm, &size));
  return size;
}

inline int rank_in(MPI_Comm comm) {
  int rank = 0;
  call_mpi(MPI_Comm_rank(comm, &rank));
  return rank;
}

/// True if `here` is true on every rank, so that a choice or an error is the same on all. Collective.
inline bool on_all_ranks(MPI_Comm comm, bool here) {
  int everywhere = here ? 1 : 0;
  if (size_of(comm) > 1) call_mpi(MPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_MIN, comm));
  return everywhere != 0;
}

/// Null if there is nothing of that name.
template <class T, class Handle>
T* attached(Handle handle, const char* name) {
  void* thing = nullptr;
  call(PetscObjectContainerQuery(object(handle), name, &thing));
  return static_cast<T*>(thing);
}

/// Destroys a PETSc object on the way out of a scope, unless it is released to the caller.
template <class Handle, PetscErrorCode (*Destroy)(Handle*)>
class Owned {
 public:
  Owned() = default;
  ~Owned() { static_cast<void>(Destroy(&handle_)); }
  Owned(Owned&& other) noexcept : handle_(other.release()) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  /// Takes a reference of its own.
  static Owned share(Handle handle) {
    Owned shared;
    call(PetscObjectReference(object(handle)));
    shared.handle_ = handle;
    return shared;
  }

  operator Handle() const { return handle_; }
  Handle get() const { return handle_; }
  Handle operator->() const { return handle_; }
  Handle* out() { return &handle_; }
  Handle release() {
    Handle released = handle_;
    handle_ = nullptr;
    return released;
  }

 private:
  Handle handle_ = nullptr;
};

/// The PETSc object owns the thing from now on. Not collective: a container on the object's own communicator would take
/// one of its message tags, and the ranks that attach nothing would fall out of step.
template <class Handle, class T>
void attach(Handle handle, const char* name, std::unique_ptr<T> thing) {
  const auto destroy = [](auto address) {  // Its parameter's type depends on PETSc's version.
    delete *static_cast<T**>(static_cast<void*>(address));
    return PETSC_SUCCESS;
  };
  Owned<PetscContainer, PetscContainerDestroy> container;
  call(PetscContainerCreate(PETSC_COMM_SELF, container.out()));
  call(PetscContainerSetPointer(container, thing.release()));
  call(PetscContainerSetCtxDestroy(container, destroy));
  call(PetscObjectCompose(object(handle), name, object(container.get())));
}

using OwnedVec = Owned<Vec, VecDestroy>;
using OwnedMat = Owned<Mat, MatDestroy>;
using OwnedKSP = Owned<KSP, KSPDestroy>;
using OwnedIS = Owned<IS, ISDestroy>;
using OwnedSF = Owned<PetscSF, PetscSFDestroy>;

/// The local indices of an index set, for the length of a scope.
class IndexList {
 public:
  explicit IndexList(IS set) : set_(set) {
    call(ISGetLocalSize(set, &size_));
    call(ISGetIndices(set, &indices_));
  }
  ~IndexList() { static_cast<void>(ISRestoreIndices(set_, &indices_)); }
  IndexList(const IndexList&) = delete;
  IndexList& operator=(const IndexList&) = delete;

  PetscInt size() const { return size_; }
  const PetscInt* data() const { return indices_; }

 private:
  IS set_;
  PetscInt size_ = 0;
  const PetscInt* indices_ = nullptr;
};

#if defined(PETSC_USE_COMPLEX)
inline Scalar from_petsc(PetscScalar x) { return {PetscRealPart(x), PetscImaginaryPart(x)}; }
inline PetscScalar to_petsc(Scalar x) { return PetscCMPLX(x.real(), x.imag()); }
#else
inline Scalar from_petsc(PetscScalar x) { return x; }
inline PetscScalar to_petsc(Scalar x) { return x; }
#endif

}  // namespace cudamanaged
