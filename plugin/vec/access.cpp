// PETSc's array accessors.
#include "vec/access.hpp"
#include "exec/array_requests.hpp"
#include "exec/vec_state.hpp"
#include "petsc/logging.hpp"
#include "vec/kept_pointers.hpp"
#include "vec/ops.hpp"
#include "vec/scatter.hpp"

namespace cudamanaged {
namespace {

template <Access access>
using Pointer = std::conditional_t<access == Access::read, const PetscScalar*, PetscScalar*>;

constexpr const char* host_accessor(Access access) {
  return access == Access::read ? "VecGetArrayRead" : access == Access::write ? "VecGetArrayWrite" : "VecGetArray";
}
constexpr const char* typed_accessor = "VecGetArrayAndMemType";

template <Access access>
void get_array(Vec vec, Pointer<access>* array) {
  const auto lock = lock_host_access();
  *array = open_on_host(VecState::of(vec), access, host_accessor(access), false);
}

void restore_array(Vec vec, PetscScalar**) {
  const auto lock = lock_host_access();
  close_on_host(VecState::of(vec));
}

/// A PETSc without CUDA can do nothing with a device pointer. Its callers here mostly touch
/// few entries, so the array is not prefetched for them.
template <Access access>
void get_array_and_type(Vec vec, Pointer<access>* array, PetscMemType* type) {
  const auto lock = lock_host_access();
  VecState& state = VecState::of(vec);
  Device& device = *context().device;
  if (type) *type = PETSC_MEMTYPE_HOST;
  state.require_restored(access, typed_accessor);
  if (PetscScalar* const token = scatter_token(vec, array)) {
    *array = token;
  } else if (!device.queue.has_peer() || !state.view().storage || state.wants_host()) {
    *array = open_on_host(state, access, typed_accessor, true);
  } else {
    const TransferLog log(device);
    *array = state.acquire(state.visit(Side::device, access, typed_accessor));
    ++state.device_pointers_out;
    state.storage().device_pointer_given = true;
    if (type) *type = PETSC_MEMTYPE_CUDA;
  }
}

template <Access access>
void restore_array_and_type(Vec vec, Pointer<access>* array) {
  const auto lock = lock_host_access();
  VecState& state = VecState::of(vec);
  if (array && spend_scatter_token(*array)) return;
  if (state.device_pointers_out == 0) {
    if (access != Access::read) close_on_host(state);
    return;
  }
  --state.device_pointers_out;
  Device& device = *context().device;
  state.release(state.visit(Side::device, access, typed_accessor));
  if (device.platform.limited() || state.storage().buffer.exposed()) device.queue.wait();
}

void restore_written_array_and_type(Vec vec, PetscScalar** array, PetscMemType*) {
  restore_array_and_type<Access::write>(vec, array);
}

}  // namespace

PetscScalar* open_on_host(VecState& state, Access access, const char* reason, bool sparse) {
  if (!state.view().storage) return nullptr;
  Device& device = *context().device;
  const TransferLog log(device);
  // A standard Vec keeps its values through VecGetArrayWrite(), and PETSc itself counts on that.
  Visit visit = state.visit(Side::host, access == Access::write ? Access::update : access, reason);
  visit.sparse = visit.sparse || sparse;
  state.require_restored(access, visit.reason);
  PetscScalar* const array = state.acquire(visit);
  device.counters.note_host_operation(visit.reason, visit.sparse ? 0 : visit.bytes);
  if (access != Access::read) state.storage().buffer.hold(Side::host);
  if (state.window) return array;
  if (!OwnRequest::active()) {
    state.storage().buffer.keep(Buffer::Upkeep::by_buffer, visit.reason);
    state.publish();
  } else if (!sparse) {
    KeptPointers::note_pointer_to(state.view().storage);
  }
  return array;
}

void close_on_host(VecState& state) {
  if (!state.view().storage) return;
  const TransferLog log(*context().device);
  state.release(state.visit(Side::host, Access::update, "VecRestoreArray"));
  state.storage().buffer.let_go(Side::host);
}

void set_access_ops(_VecOps& ops) {
  ops.getarray = entry<get_array<Access::update>>;
  ops.getarrayread = entry<get_array<Access::read>>;
  ops.getarraywrite = entry<get_array<Access::write>>;
  ops.restorearray = entry<restore_array>;
  ops.restorearraywrite = entry<restore_array>;
  ops.getarrayandmemtype = entry<get_array_and_type<Access::update>>;
  ops.getarrayreadandmemtype = entry<get_array_and_type<Access::read>>;
  ops.getarraywriteandmemtype = entry<get_array_and_type<Access::write>>;
  ops.restorearrayandmemtype = entry<restore_array_and_type<Access::update>>;
  ops.restorearrayreadandmemtype = entry<restore_array_and_type<Access::read>>;
  ops.restorearraywriteandmemtype = entry<restore_written_array_and_type>;
}

}  // namespace cudamanaged
