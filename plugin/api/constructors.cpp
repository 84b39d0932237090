// The public calls that make Vecs.
#include "api/arguments.hpp"
#include "petsccudamanaged.h"
#include "vec/type.hpp"

using namespace cudamanaged;

namespace {

template <class Make>
PetscErrorCode construct(const char* function, Vec* result, const Make& make) {
  return guard(function, [&] {
    require_given(result, "The address for the new Vec");
    call(PetscCUDAManagedInitializePackage());
    *result = make().release();
  });
}

}  // namespace

PetscErrorCode VecCreateCUDAManaged(MPI_Comm comm, PetscInt n, PetscInt N, Vec* v) {
  return construct(__func__, v, [&] { return create_vec(comm, 1, n, N, View::zeros); });
}

PetscErrorCode VecCreateCUDAManagedWithArray(MPI_Comm comm, PetscInt bs, PetscInt n, PetscInt N,
                                             const PetscScalar array[], Vec* v) {
  return construct(__func__, v, [&] {
    require(n >= 0, Failure::out_of_range, "The local size of a Vec on your array must be given, but is ", n);
    return create_vec(comm, bs, n, N, [array](std::size_t size) { return View::borrow(array, size); });
  });
}

PetscErrorCode VecCreateGhostCUDAManaged(MPI_Comm comm, PetscInt n, PetscInt N, PetscInt nghost,
                                         const PetscInt ghosts[], Vec* v) {
  return construct(__func__, v, [&] {
    if (nghost > 0) require_given(ghosts, "The list of ghosts");
    call(PetscSplitOwnership(comm, &n, &N));
    const bool in_range =
        nghost >= 0 && std::all_of(ghosts, ghosts + nghost, [&](PetscInt k) { return k >= 0 && k < N; });
    require(on_all_ranks(comm, in_range), Failure::out_of_range, "The number of ghosts must not be negative, and ",
            "each must be one of the Vec's ", N, " entries");
    OwnedVec vec;
    call(VecCreateGhost(comm, n, N, nghost, ghosts, vec.out()));
    convert_vec(vec);
    return vec;
  });
}

PetscErrorCode VecCUDAManagedConvert(Vec v) {
  return guard(__func__, [&] {
    require_given(v, "The Vec");
    call(PetscCUDAManagedInitializePackage());
    convert_vec(v);
  });
}

PetscErrorCode VecCUDAManagedCreateSlice(Vec v, PetscInt offset, PetscInt n, Vec* s) {
  return construct(__func__, s, [&] {
    const VecState& whole = our_vec(v);
    const PetscInt size = v->map->n;
    const bool inside = offset >= 0 && n >= 0 && offset <= size && n <= size - offset;
    const bool all_inside = on_all_ranks(comm_of(v), inside);
    require(inside, Failure::out_of_range, "A slice of ", n, " entries from ", offset, " is outside the Vec's ", size,
            " local entries");
    require(all_inside, Failure::out_of_range, "The slice is outside the Vec's local entries on another rank");
    return create_vec(comm_of(v), 1, n, PETSC_DETERMINE, [&](std::size_t) { return whole.slice(offset); });
  });
}
