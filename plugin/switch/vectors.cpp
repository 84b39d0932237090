#include "exec/vec_state.hpp"
#include "switch/hooks.hpp"
#include "switch/switch.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

void adopt(Vec vec, Holds holds) {
  if (vec->data && is_standard(vec) && !has_named_type(vec, "-vec_type")) convert_vec(vec, holds);
}

/// Only a Vec that has just got its array is offered, so nobody has a pointer to that.
void offer(Vec vec, Holds holds) {
  if (takes_size(comm_of(vec), vec->map->N)) adopt(vec, holds);
}

struct Creates {
  template <class Next, class... Args>
  static void handle(Next next, Args... args) {
    next(args...);
    offer(*last_of(args...), Holds::zeros);
  }
};

struct CreatesOnArray {
  template <class Next, class... Args>
  static void handle(Next next, Args... args) {
    Creates::handle(next, args...);
    Vec vec = *last_of(args...);
    if (merges_ranks() && !on_all_ranks(comm_of(vec), !is_on_gpu(std::get<const PetscScalar*>(std::tuple(args...)))))
      adopt(vec, Holds::values);
  }
};

/// For a call that may give a Vec its array.
template <Holds holds>
struct Shapes {
  template <class Next, class... Args>
  static void handle(Next next, Vec vec, Args... args) {
    const bool is_new = vec && !vec->data;
    next(vec, args...);
    if (is_new) offer(vec, holds);
  }
};

struct SetsType {
  template <class Next>
  static void handle(Next next, Vec vec, VecType type) {
    if (!vec || !type || has_named_type(vec, "-vec_type")) return next(vec, type);
    note_asked_type(object(vec), type);
    const std::string_view asked = type;
    const bool stays_ours = VecState::find(vec) != nullptr;
    type = stays_ours && asked == VECSTANDARD ? VECCUDAMANAGED
           : stays_ours && asked == VECSEQ    ? VECSEQCUDAMANAGED
           : stays_ours && asked == VECMPI    ? VECMPICUDAMANAGED
                                              : without_stock_cuda(type);
    Shapes<Holds::zeros>::handle(next, vec, type);
  }
};

/// SLEPc may be loaded after the plugin, as a Python module.
struct NoticesLibraries {
  template <class Next, class... Args>
  static void handle(Next next, Args... args) {
    redirect_new_libraries();
    next(args...);
  }
};

#if defined(PETSC_HAVE_CUDA)
struct CreatesOnGpu {
  template <class Next>
  static void handle(Next, MPI_Comm comm, PetscInt size, Vec* result) {
    *result = create_vec(comm, 1, size, size, View::zeros).release();
    note_asked_type(object(*result), VECSEQCUDA);
  }
  template <class Next>
  static void handle(Next, MPI_Comm comm, PetscInt local_size, PetscInt size, Vec* result) {
    call(VecCreateMPI(comm, local_size, size, result));
    convert_vec(*result, Holds::zeros);
    note_asked_type(object(*result), VECMPICUDA);
  }
};
#endif

}  // namespace

void adopt_new_vec(Vec vec) { adopt(vec, Holds::values); }

void adopt_vec_in_use(Vec vec) {
  if (is_standard(vec) && !header_of(vec).unplacedarray) adopt(vec, Holds::values_in_use);
}

void switch_vectors(Redirections& redirections) {
  CUDAMANAGED_HOOK(VecCreate, NoticesLibraries, all_calls);
  CUDAMANAGED_HOOK(VecCreateSeq, Creates, users_calls);
  CUDAMANAGED_HOOK(VecCreateMPI, Creates, users_calls);
  CUDAMANAGED_HOOK(VecCreateFromOptions, Creates, users_calls);
  CUDAMANAGED_HOOK(VecCreateGhost, Creates, users_calls);
  CUDAMANAGED_HOOK(VecCreateGhostBlock, Creates, users_calls);
  CUDAMANAGED_HOOK(VecCreateSeqWithArray, CreatesOnArray, users_calls);
  CUDAMANAGED_HOOK(VecCreateMPIWithArray, CreatesOnArray, users_calls);
  CUDAMANAGED_HOOK(VecCreateGhostWithArray, CreatesOnArray, users_calls);
  CUDAMANAGED_HOOK(VecCreateGhostBlockWithArray, CreatesOnArray, users_calls);
  CUDAMANAGED_HOOK(VecSetType, SetsType, users_calls);
  CUDAMANAGED_HOOK(VecSetSizes, Shapes<Holds::zeros>, users_calls);
  CUDAMANAGED_HOOK(VecSetFromOptions, Shapes<Holds::zeros>, users_calls);
  CUDAMANAGED_HOOK(VecSetUp, Shapes<Holds::zeros>, users_calls);
  CUDAMANAGED_HOOK(VecLoad, Shapes<Holds::values>, users_calls);
#if defined(PETSC_HAVE_CUDA)
  CUDAMANAGED_HOOK(VecCreateSeqCUDA, CreatesOnGpu, users_calls);
  CUDAMANAGED_HOOK(VecCreateMPICUDA, CreatesOnGpu, users_calls);
#endif
}

}  // namespace cudamanaged
