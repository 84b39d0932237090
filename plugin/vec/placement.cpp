// Operations that point a Vec at another array.
#include "exec/array_requests.hpp"
#include "exec/vec_state.hpp"
#include "vec/ops.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

/// A ghosted Vec's array includes the ghosts, and its local form follows it.
VecState& widest_form(VecState& state) { return state.local_form ? VecState::of(state.local_form) : state; }

template <class Change>
void change_array(VecState& state, const char* operation, const Change& change) {
  VecState& widest = widest_form(state);
  state.require_restored(Access::write, operation);
  widest.require_restored(Access::write, operation);
  change(state);
  if (&widest == &state) return;
  change(widest);
  call(PetscObjectStateIncrease(object(widest.vec)));
}

void place_array(Vec vec, const PetscScalar* array) {
  VecState& state = VecState::of(vec);
  const View view = View::borrow(array, widest_form(state).size());
  change_array(state, "VecPlaceArray", [&](VecState& form) { form.place(view); });
}

void reset_array(Vec vec) {
  change_array(VecState::of(vec), "VecResetArray", [](VecState& form) { form.reset(); });
}

/// The array comes from PetscMalloc(). The user may go on using their pointer, so it stays where it is.
void replace_array(Vec vec, const PetscScalar* array) {
  VecState& state = VecState::of(vec);
  auto* given = const_cast<PetscScalar*>(array);
  if (std::exchange(state.receiving_old_values, false) && array) {
    const std::unique_ptr<void, Storage::FreeWithPetsc> old_values(given);
    state.storage().buffer.fill_from_host(array, state.size() * sizeof(Scalar), "VecSetType");
    state.replace(state.view());
    return;
  }
  const View view = View::borrow(array, widest_form(state).size());
  change_array(state, "VecReplaceArray", [&](VecState& form) { form.replace(view); });
  if (view.storage) view.storage->given.reset(given);
}

void create_local_vector(Vec vec, Vec* local) {
  *local = create_vec(PETSC_COMM_SELF, PetscAbsInt(vec->map->bs), vec->map->n, vec->map->n, View::zeros).release();
}

template <Access access>
void get_local_vector(Vec vec, Vec local) {
  if (VecState* const alias = VecState::find(local)) {
    const VecState& state = VecState::of(vec);
    state.require_restored(access, "VecGetLocalVector");
    if (access != Access::read) call(VecSetErrorIfLocked(vec, 1));
    alias->place(state.view());
    return;
  }
  const OwnRequest own;
  PetscScalar* array = nullptr;
  call(access == Access::read ? VecGetArrayRead(vec, const_cast<const PetscScalar**>(&array))
                              : VecGetArray(vec, &array));
  call(VecPlaceArray(local, array));
}

template <Access access>
void restore_local_vector(Vec vec, Vec local) {
  const bool is_alias = VecState::find(local) != nullptr;
  call(VecResetArray(local));
  if (!is_alias && access != Access::read) call(VecRestoreArray(vec, nullptr));
}

}  // namespace

void set_placement_ops(_VecOps& ops) {
  ops.placearray = entry<place_array>;
  ops.resetarray = entry<reset_array>;
  ops.replacearray = entry<replace_array>;
  ops.createlocalvector = entry<create_local_vector>;
  ops.getlocalvector = entry<get_local_vector<Access::update>>;
  ops.getlocalvectorread = entry<get_local_vector<Access::read>>;
  ops.restorelocalvector = entry<restore_local_vector<Access::update>>;
  ops.restorelocalvectorread = entry<restore_local_vector<Access::read>>;
}

}  // namespace cudamanaged
