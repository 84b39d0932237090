// The public calls that make Vecs.
#include "api/arguments.hpp"
#include "intrusions/parent_names.hpp"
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
    note_asked_type(object(*result), VECCUDAMANAGED);
  });
}

/// An error on every rank unless the ghosts are blocks of a Vec of this global length. Collective.
void require_ghosts(MPI_Comm comm, PetscInt blocks, PetscInt count, const PetscInt* ghosts) {
  require(on_all_ranks(comm, count <= 0 || ghosts), Failure::bad_argument, "The list of ghosts must not be NULL");
  const bool in_range =
      count >= 0 && std::all_of(ghosts, ghosts + count, [&](PetscInt k) { return k >= 0 && k < blocks; });
  require(on_all_ranks(comm, in_range), Failure::out_of_range, "The number of ghosts must not be negative, and ",
          "each must be one of the Vec's ", blocks, " entries or blocks");
}

OwnedVec create_ghosted_on(MPI_Comm comm, PetscInt block_size, PetscInt local_size, PetscInt size, PetscInt count,
                           const PetscInt* ghosts, const PetscScalar* array) {
  require(on_all_ranks(comm, block_size > 0 && local_size >= 0 && local_size % block_size == 0), Failure::out_of_range,
          "Each rank's local size must be given, and be a multiple of the block size, which must be positive. Here "
          "they are ",
          local_size, " and ", block_size);
  PetscInt total = PETSC_DETERMINE;
  call(PetscSplitOwnership(comm, &local_size, &total));
  require(on_all_ranks(comm, size < 0 || size == total), Failure::wrong_size, "The local sizes add up to ", total,
          ", which is not the global size");
  require_ghosts(comm, total / block_size, count, ghosts);
  // PETSc may read an array that it is given, so the Vec is made with none of the user's.
  OwnedVec vec;
  call(VecCreateGhostBlock(comm, block_size, local_size, total, count, ghosts, vec.out()));
  convert_vec(vec, Holds::nothing);
  VecState& state = VecState::of(vec);
  VecState& local = VecState::of(state.local_form);
  const View view = View::borrow(array, local.size());
  state.replace(view);
  local.replace(view);
  return vec;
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
    call(PetscSplitOwnership(comm, &n, &N));
    require_ghosts(comm, N, nghost, ghosts);
    OwnedVec vec;
    call(VecCreateGhost(comm, n, N, nghost, ghosts, vec.out()));
    convert_vec(vec, Holds::zeros);
    return vec;
  });
}

PetscErrorCode VecCreateGhostCUDAManagedWithArray(MPI_Comm comm, PetscInt n, PetscInt N, PetscInt nghost,
                                                  const PetscInt ghosts[], const PetscScalar array[], Vec* v) {
  return construct(__func__, v, [&] { return create_ghosted_on(comm, 1, n, N, nghost, ghosts, array); });
}

PetscErrorCode VecCreateGhostBlockCUDAManagedWithArray(MPI_Comm comm, PetscInt bs, PetscInt n, PetscInt N,
                                                       PetscInt nghost, const PetscInt ghosts[],
                                                       const PetscScalar array[], Vec* v) {
  return construct(__func__, v, [&] { return create_ghosted_on(comm, bs, n, N, nghost, ghosts, array); });
}

PetscErrorCode VecCUDAManagedConvert(Vec v) {
  return guard(__func__, [&] {
    require_given(v, "The Vec");
    call(PetscCUDAManagedInitializePackage());
    convert_vec(v);
    note_asked_type(object(v), VECCUDAMANAGED);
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
