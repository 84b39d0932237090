#include "vec/type.hpp"

#include <array>
#include "intrusions/nest_parts.hpp"
#include "intrusions/object_layout.hpp"
#include "intrusions/reference_count.hpp"
#include "intrusions/scatter_fields.hpp"
#include "intrusions/worn_names.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"
#include "vec/message_buffers.hpp"
#include "vec/ops.hpp"
#include "vec/scatter.hpp"

namespace cudamanaged {
namespace {

void destroy(Vec vec);
void duplicate(Vec original, Vec* copy);

/// PETSc's own version allocates one heap array for them all.
void duplicate_many(Vec original, PetscInt count, Vec** copies) {
  require(count >= 0, Failure::out_of_range, "Cannot make ", count, " Vecs");
  std::vector<OwnedVec> made(count);
  for (OwnedVec& vec : made) call(VecDuplicate(original, vec.out()));
  call(PetscMalloc1(count, copies));
  for (PetscInt k = 0; k < count; ++k) (*copies)[k] = made[k].release();
}

VecState::Parent parent_of(Vec vec) {
  const _VecOps& ops = *vec->ops;
  return {ops.destroy,   ops.duplicate,   ops.setvalues,     ops.setvaluesblocked,
          ops.getvalues, ops.assemblyend, ops.setfromoptions};
}

VecState& take_over(Vec vec, const VecState::Parent& parent, View view, bool ghosted = false) {
  const bool parallel = has_base_type(vec, VECMPI);
  require_known_scatters();
  note_loaded_on(comm_of(vec));
  if (!ghosted || petsc_version::ghosts_accept_subtypes) {
    wear_type_name(object(vec), parallel ? VECMPICUDAMANAGED : VECSEQCUDAMANAGED);
  }
  _VecOps& ops = *vec->ops;
  const _VecOps before = ops;
  ops.duplicate = entry<duplicate>;
  ops.duplicatevecs = entry<duplicate_many>;
  set_arithmetic_ops(ops);
  set_reduction_ops(ops, parallel);
  set_access_ops(ops);
  set_placement_ops(ops);
  set_entry_ops(ops);
  set_coo_ops(ops);
  set_subvector_ops(ops);
  set_stride_ops(ops);
  set_error_norm_op(ops);
  restore_replaced_ops(ops, before);
  ops.destroy = entry<destroy>;                 // It calls the one that it replaces.
  call(VecBindToCPU(vec, PETSC_FALSE));         // Host types are born bound.
  call(PetscObjectStateIncrease(object(vec)));  // The parent has cached norms of zero.
  return VecState::attach(vec, parent, std::move(view));
}

/// If no array can be had, the Vec is left without one, and can be destroyed.
void construct(Vec vec, bool parallel, const std::function<View(std::size_t)>& make_view) {
  require(parallel || size_of(comm_of(vec)) == 1, Failure::bad_argument,
          "Cannot create " VECSEQCUDAMANAGED " on more than one process");
  const bool had_type = vec->petscnative;
  if (had_type) vec->data = nullptr;
  context();
  call(PetscLayoutSetUp(vec->map));
  become_standard_without_array(vec, parallel ? VECMPI : VECSEQ);
  VecState& state = take_over(vec, parent_of(vec), {});
  state.replace(make_view(state.size()));
  state.receiving_old_values = had_type && state.size() > 0;
}

void construct_seq(Vec vec) { construct(vec, false, View::zeros); }
void construct_mpi(Vec vec) { construct(vec, true, View::zeros); }
void construct_either(Vec vec) { construct(vec, size_of(comm_of(vec)) > 1, View::zeros); }

void destroy(Vec vec) {
  VecState& state = VecState::of(vec);
  if (state.write_out || state.reads_out > 0) {
    cancel_destruction(object(vec));
    state.require_restored(Access::write, "VecDestroy");
  }
  const auto destroy_parent = state.parent.destroy;
  VecState::detach(vec);
  call(VecBindToCPU(vec, PETSC_TRUE));
  call(destroy_parent(vec));
}

void take_over_ghosted(Vec vec, const VecState::Parent& parent, Vec local, const VecState::Parent& local_parent,
                       const View& view) {
  take_over(local, local_parent, view);
  take_over(vec, parent, view, true).local_form = local;
}

/// Only the parent can fill in the ghost fields of its private struct.
OwnedVec duplicate_ghosted(const VecState& original) {
  const VecState& original_local = VecState::of(original.local_form);
  const View view = View::zeros(original_local.size());
  OwnedVec copy;
  call(original.parent.duplicate(original.vec, copy.out()));
  call(PetscFree(header_of(copy).array_allocated));
  take_over_ghosted(copy, original.parent, local_form_of(copy), original_local.parent, view);
  return copy;
}

OwnedVec duplicate_plain(Vec original) {
  OwnedVec copy;
  call(VecCreate(comm_of(original), copy.out()));
  call(PetscLayoutReference(original->map, &copy->map));
  construct(copy, has_base_type(original, VECMPI), View::zeros);
  call(PetscObjectListDuplicate(object(original)->olist, &object(copy.get())->olist));
  call(PetscFunctionListDuplicate(object(original)->qlist, &object(copy.get())->qlist));
  copy->stash.donotstash = original->stash.donotstash;
  copy->stash.ignorenegidx = original->stash.ignorenegidx;
  copy->bstash.bs = original->bstash.bs;
  return copy;
}

void duplicate(Vec original, Vec* copy) {
  const VecState& state = VecState::of(original);
  OwnedVec made = state.local_form ? duplicate_ghosted(state) : duplicate_plain(original);
  *made->ops = *original->ops;  // A DM sets its own viewers.
  VecState::of(made).parent.assemblyend = state.parent.assemblyend;
  *copy = made.release();
}

}  // namespace

Vec local_form_of(Vec vec) {
  if (!has_type(vec, VECMPI)) return nullptr;
  Vec local = nullptr;
  call(VecGhostGetLocalForm(vec, &local));
  Vec found = local;
  call(VecGhostRestoreLocalForm(vec, &local));
  return found;
}

bool has_replaced_ops(Vec vec) {
  const auto table = [](bool parallel) {
    _VecOps ops{};
    set_arithmetic_ops(ops);
    set_reduction_ops(ops, parallel);
    return ops;
  };
  static const std::array ours{table(false), table(true)};
  return vec && VecState::find(vec) && !has_all_ops(*vec->ops, ours[0]) && !has_all_ops(*vec->ops, ours[1]);
}

void register_vec_types() {
  call(VecRegister(VECSEQCUDAMANAGED, entry<construct_seq>));
  call(VecRegister(VECMPICUDAMANAGED, entry<construct_mpi>));
  call(VecRegister(VECCUDAMANAGED, entry<construct_either>));
  keep_managed_memory_from_star_forests();
  watch_new_scatters();
}

OwnedVec create_vec(MPI_Comm comm, PetscInt block_size, PetscInt local_size, PetscInt global_size,
                    const std::function<View(std::size_t)>& make_view) {
  require(local_size >= PETSC_DECIDE && global_size >= PETSC_DECIDE && (local_size >= 0 || global_size >= 0),
          Failure::out_of_range, "Local size ", local_size, " and global size ", global_size,
          ": neither may be negative, and only one may be PETSC_DECIDE");
  OwnedVec vec;
  call(VecCreate(comm, vec.out()));
  call(VecSetSizes(vec, local_size, global_size));
  call(VecSetBlockSize(vec, block_size));
  construct(vec, size_of(comm) > 1, make_view);
  return vec;
}

std::vector<Vec> leaves_of(Vec vec) {
  if (!vec) return {};
  if (VecState::find(vec) || !has_type(vec, VECNEST)) return {vec};
  std::vector<Vec> all;
  for (const NestPart& part : parts_of_nest(vec)) {
    const std::vector<Vec> more = leaves_of(part.vec);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

void convert_vec(Vec vec, Holds holds) {
  constexpr const char* reason = "VecCUDAManagedConvert";
  if (VecState* const state = VecState::find(vec)) {
    if (!state->view().storage || !state->storage().given || state->local_form) return;
    state->require_restored(Access::write, reason);
    state->replace(View::copy_of(state->host_address(), state->size(), reason));
    return;
  }
  if (!has_type(vec, VECSEQ) && !has_type(vec, VECMPI)) {
    require(!object(vec)->type_name || vec->petscnative, Failure::wrong_type, "A Vec of type ",
            object(vec)->type_name ? object(vec)->type_name : "", " has no array of its own to convert");
    call(VecSetType(vec, VECCUDAMANAGED));
    return;
  }

  require_known_vec_header();
  VecHeader& header = header_of(vec);
  require(!header.unplacedarray, Failure::wrong_state, "Call VecResetArray() before converting the Vec");
  Vec local = local_form_of(vec);
  const auto size = static_cast<std::size_t>((local ? local : vec)->map->n);
  if (local) watch_ghost_scatter(vec, local);
  // An array that the user gave the Vec stays theirs.
  const View view = !header.array_allocated || holds == Holds::values_in_use ? View::borrow(header.array, size)
                    : holds == Holds::nothing                                ? View()
                    : holds == Holds::zeros ? View::zeros(size)
                                            : View::copy_of(header.array, size, reason);
  if (holds == Holds::values_in_use && view.storage && !shares_allocation(vec))
    view.storage->given.reset(std::exchange(header.array_allocated, nullptr));
  if (!shares_allocation(vec)) call(PetscFree(header.array_allocated));
  if (local) {
    take_over_ghosted(vec, parent_of(vec), local, parent_of(local), view);
  } else {
    take_over(vec, parent_of(vec), view);
  }
}

}  // namespace cudamanaged
