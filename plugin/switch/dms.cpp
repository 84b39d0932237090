// A DM changes side with its first large global Vec or matrix. Its Vec type records that, and passes to the DMs that
// are made from it. Its Mat type stays, so that PETSc makes the matrices that it would have, and those of type AIJ are
// adopted.
#include <petsc/private/matimpl.h>

#include "exec/vec_state.hpp"
#include "mat/storage/identity.hpp"
#include "switch/hooks.hpp"
#include "switch/switch.hpp"

namespace cudamanaged {
namespace {

VecType vec_type_of(DM dm) {
  VecType type = nullptr;
  call(DMGetVecType(dm, &type));
  return type;
}

bool has_our_vecs(DM dm) { return names_our_type(vec_type_of(dm)); }
/// Coordinates are read on the host, and are longer than the solution, which may be small.
bool holds_coordinates(DM dm) {
  const std::string_view prefix = object(dm)->prefix ? object(dm)->prefix : "";
  return prefix.find("cdm_") != std::string_view::npos;
}

bool may_change(DM dm) {
  return std::string_view(vec_type_of(dm)) == VECSTANDARD && !holds_coordinates(dm) &&
         !has_named_type(dm, "-dm_vec_type");
}

void give_our_vecs(DM dm) {
  if (may_change(dm)) call(DMSetVecType(dm, VECCUDAMANAGED));
}

/// Some kinds of DM ignore their Vec type.
struct CreatesGlobalVec {
  template <class Next>
  static void handle(Next next, DM dm, Vec* result) {
    next(dm, result);
    if (takes_size(comm_of(dm), (*result)->map->N)) give_our_vecs(dm);
    if (has_our_vecs(dm)) adopt_new_vec(*result);
    pass_on_asked_type(object(dm), object(*result));
  }
};

/// This call is not collective, so it decides for the one Vec alone.
struct CreatesLocalVec {
  template <class Next>
  static void handle(Next next, DM dm, Vec* result) {
    next(dm, result);
    const PetscInt64 size_on_all = PetscInt64{(*result)->map->n} * size_of(comm_of(dm));
    if (has_our_vecs(dm) || (may_change(dm) && takes_size(comm_of(dm), size_on_all))) adopt_new_vec(*result);
    pass_on_asked_type(object(dm), object(*result));
  }
};

void adopt_for(DM dm, Mat mat) {
  if (has_named_type(dm, "-dm_mat_type")) return;
  if (is_maij(mat)) {
    call(MatSetVecType(mat, VECCUDAMANAGED));
    call(MatMAIJGetAIJ(mat, &mat));
  }
  if (holds_coordinates(dm) && !has_our_vecs(dm)) return;
  watch_mat(mat);  // One that still collects its entries in a table is adopted when it is assembled.
  if (has_our_vecs(dm)) adopt_mat(mat);
}

struct CreatesMat {
  template <class Next>
  static void handle(Next next, DM dm, Mat* result) {
    next(dm, result);
    if (takes_size(comm_of(dm), (*result)->rmap->N)) give_our_vecs(dm);
    adopt_for(dm, *result);
    MatType type = nullptr;
    call(DMGetMatType(dm, &type));
    if (names_our_type(type)) pass_on_asked_type(object(dm), object(*result));
  }
};

/// Coarse levels follow the fine one, however small they are.
struct CreatesTransfer {
  template <class Next, class... Args>
  static void handle(Next next, DM coarse, DM fine, Mat* result, Args... args) {
    const bool follows = coarse && fine && has_our_vecs(fine);
    if (follows) give_our_vecs(coarse);
    next(coarse, fine, result, args...);
    if (follows) adopt_for(fine, *result);
  }
};

template <const char* option>
struct SetsType {
  template <class Next>
  static void handle(Next next, DM dm, const char* type) {
    next(dm, dm && has_named_type(dm, option) ? type : without_stock_cuda(type));
    if (names_our_type(without_stock_cuda(type))) note_asked_type(object(dm), type);
  }
};

constexpr char vec_option[] = "-dm_vec_type";
constexpr char mat_option[] = "-dm_mat_type";

}  // namespace

void switch_dms(Redirections& redirections) {
  CUDAMANAGED_HOOK(DMCreateGlobalVector, CreatesGlobalVec, all_calls);
  CUDAMANAGED_HOOK(DMCreateLocalVector, CreatesLocalVec, all_calls);
  CUDAMANAGED_HOOK(DMCreateMatrix, CreatesMat, all_calls);
  CUDAMANAGED_HOOK(DMCreateInterpolation, CreatesTransfer, all_calls);
  CUDAMANAGED_HOOK(DMCreateRestriction, CreatesTransfer, all_calls);
  CUDAMANAGED_HOOK(DMSetVecType, SetsType<vec_option>, users_calls);
  CUDAMANAGED_HOOK(DMSetMatType, SetsType<mat_option>, users_calls);
}

}  // namespace cudamanaged
