// Setting and getting single entries. The parent type does the work; we say first which part it will touch, so
// that a loop of such calls neither moves the whole array nor waits each time round.
#include <algorithm>

#include "exec/operation.hpp"
#include "exec/vec_state.hpp"
#include "vec/ops.hpp"
#include "vec/window_scope.hpp"

namespace cudamanaged {
namespace {

/// From the first to the last local entry of these blocks.
Window window_around(Vec vec, PetscInt count, const PetscInt* blocks, PetscInt block_size, const char* reason,
                     bool fills) {
  const auto [least, most] = std::minmax_element(blocks, blocks + count);
  const auto local = [&](PetscInt64 block) {
    const PetscInt64 entry = std::clamp<PetscInt64>(block, 0, vec->map->N) * block_size - vec->map->rstart;
    return static_cast<std::size_t>(std::clamp<PetscInt64>(entry, 0, vec->map->n));
  };
  if (count <= 0) return {0, 0, reason, fills};
  return {local(*least), local(PetscInt64{*most} + 1) - local(*least), reason, fills};
}

void set_values(Vec vec, PetscInt count, const PetscInt* indices, const PetscScalar* values, InsertMode mode) {
  const auto lock = lock_host_access();
  VecState& state = VecState::of(vec);
  const WindowScope scope(state, window_around(vec, count, indices, 1, "VecSetValues", true));
  call(state.parent.setvalues(vec, count, indices, values, mode));
}

void set_blocks(Vec vec, PetscInt count, const PetscInt* indices, const PetscScalar* values, InsertMode mode) {
  const auto lock = lock_host_access();
  VecState& state = VecState::of(vec);
  const WindowScope scope(state,
                          window_around(vec, count, indices, PetscAbsInt(vec->map->bs), "VecSetValuesBlocked", true));
  call(state.parent.setvaluesblocked(vec, count, indices, values, mode));
}

void get_values(Vec vec, PetscInt count, const PetscInt* indices, PetscScalar* values) {
  const auto lock = lock_host_access();
  VecState& state = VecState::of(vec);
  const WindowScope scope(state, window_around(vec, count, indices, 1, "VecGetValues", false));
  call(state.parent.getvalues(vec, count, indices, values));
}

void end_assembly(Vec vec) {
  VecState& state = VecState::of(vec);
  const WindowScope scope(state, {0, state.size(), "VecAssemblyEnd", false});
  if (state.parent.assemblyend) call(state.parent.assemblyend(vec));
  context().device->queue.end_fill();
  if (!state.view().storage) return;
  state.storage().being_filled = false;
  state.note_change();  // Ranks that set nothing must drop the same cached norms.
}

/// -vec_assembly_legacy puts another assembly in the table.
void set_from_options(Vec vec, PetscOptionItems options) {
  VecState::Parent& parent = VecState::of(vec).parent;
  if (parent.setfromoptions) call(parent.setfromoptions(vec, options));
  if (vec->ops->assemblyend != entry<end_assembly>)
    parent.assemblyend = std::exchange(vec->ops->assemblyend, entry<end_assembly>);
}

/// Each of PETSc's generators can write on one side only.
void set_random(Vec vec, PetscRandom source) {
  const bool on_gpu = has_type(source, PETSCCURAND) && context().device->platform.is_gpu;
  Operation operation("VecSetRandom", {writes(vec)}, on_gpu ? Side::device : Side::host);
  const auto generate = [&] {
    call(PetscRandomGetValues(source, vec->map->n, reinterpret_cast<PetscScalar*>(operation.array(0))));
  };
  on_gpu ? context().device->queue.launch_through(generate) : generate();
  operation.finish(0);
}

}  // namespace

void set_entry_ops(_VecOps& ops) {
  ops.setvalues = entry<set_values>;
  ops.setvaluesblocked = entry<set_blocks>;
  ops.getvalues = entry<get_values>;
  ops.setrandom = entry<set_random>;
  ops.assemblyend = entry<end_assembly>;
  ops.setfromoptions = entry<set_from_options>;
}

}  // namespace cudamanaged
