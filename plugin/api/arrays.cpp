// The public calls that share a Vec's array with the user's kernels.
#include "api/arguments.hpp"
#include "exec/solve_scope.hpp"
#include "petsc/logging.hpp"
#include "petsccudamanaged.h"

using namespace cudamanaged;

namespace {

/// The user's stream for a get or a restore. Without a stream, the host waits.
using OnStream = std::optional<Stream>;

template <class Entry>
PetscErrorCode get(const char* function, Vec vec, Access access, Entry** array, OnStream stream) {
  return guard(function, [&] {
    VecState& state = our_vec(vec);
    require_given(array, "The address for the array");
    if (access != Access::read) call(VecSetErrorIfLocked(vec, 1));
    state.require_restored(access, function);
    Device& device = *context().device;
    const TransferLog log(device);
    Storage& storage = state.storage();
    Buffer& buffer = storage.buffer;
    // The user may keep the pointer. A solver's callbacks see its work vectors, though, which must stay on the device.
    if (!buffer.one_address() && !(buffer.has_mirror() && (SolveScope::active() || buffer.held())))
      storage.change_copies([&] { buffer.keep_only_mirror(function); });
    if (state.reads_out == 0) state.side_out = buffer.has_mirror() ? Side::host : Side::device;
    storage.device_pointer_given = storage.device_pointer_given || state.side_out == Side::device;
    if (state.side_out == Side::device) buffer.note_device_pointer();

    Visit visit = state.visit(state.side_out, access, function);
    visit.caught_up = true;  // The waiting is done below.
    PetscScalar* const start = state.acquire(visit);
    if (stream) {
      device.queue.hand_to(*stream);
    } else {
      device.queue.wait();
    }
    buffer.set_stream_ordered(stream.has_value());
    buffer.hold(state.side_out);
    if (access == Access::read) {
      ++state.reads_out;
    } else {
      state.write_out = access;
    }
    *array = start;
  });
}

template <class Entry>
PetscErrorCode restore(const char* function, Vec vec, Access access, Entry** array, OnStream stream) {
  return guard(function, [&] {
    VecState& state = our_vec(vec);
    require(access == Access::read ? state.reads_out > 0 : state.write_out == access, Failure::wrong_state, function,
            "() has no matching get: the array was restored already, or was got for another kind of access");
    Device& device = *context().device;
    const TransferLog log(device);
    if (stream) {
      device.queue.take_from(*stream);
    } else if (device.sync_device) {
      device.queue.drain();
    }
    if (state.side_out == Side::host && (stream || !device.sync_device)) device.queue.wait();
    if (access == Access::read) {
      --state.reads_out;
    } else {
      state.write_out.reset();
      call(PetscObjectStateIncrease(object(vec)));
    }
    // The release counts the user's kernels as pending work, which they may well be.
    state.release(state.visit(state.side_out, access, function));
    Buffer& buffer = state.storage().buffer;
    buffer.let_go(state.side_out);
    if (!stream && !device.sync_device && buffer.exposed()) device.queue.wait();
    if (array) *array = nullptr;
  });
}

}  // namespace

PetscErrorCode VecCUDAManagedGetArray(Vec v, PetscScalar* a[]) {
  return get(__func__, v, Access::update, a, std::nullopt);
}

PetscErrorCode VecCUDAManagedGetArrayRead(Vec v, const PetscScalar* a[]) {
  return get(__func__, v, Access::read, a, std::nullopt);
}

PetscErrorCode VecCUDAManagedGetArrayWrite(Vec v, PetscScalar* a[]) {
  return get(__func__, v, Access::write, a, std::nullopt);
}

PetscErrorCode VecCUDAManagedRestoreArray(Vec v, PetscScalar* a[]) {
  return restore(__func__, v, Access::update, a, std::nullopt);
}

PetscErrorCode VecCUDAManagedRestoreArrayRead(Vec v, const PetscScalar* a[]) {
  return restore(__func__, v, Access::read, a, std::nullopt);
}

PetscErrorCode VecCUDAManagedRestoreArrayWrite(Vec v, PetscScalar* a[]) {
  return restore(__func__, v, Access::write, a, std::nullopt);
}

PetscErrorCode VecCUDAManagedGetArrayAsync(Vec v, PetscScalar* a[], CUstream_st* stream) {
  return get(__func__, v, Access::update, a, stream);
}

PetscErrorCode VecCUDAManagedGetArrayReadAsync(Vec v, const PetscScalar* a[], CUstream_st* stream) {
  return get(__func__, v, Access::read, a, stream);
}

PetscErrorCode VecCUDAManagedGetArrayWriteAsync(Vec v, PetscScalar* a[], CUstream_st* stream) {
  return get(__func__, v, Access::write, a, stream);
}

PetscErrorCode VecCUDAManagedRestoreArrayAsync(Vec v, PetscScalar* a[], CUstream_st* stream) {
  return restore(__func__, v, Access::update, a, stream);
}

PetscErrorCode VecCUDAManagedRestoreArrayReadAsync(Vec v, const PetscScalar* a[], CUstream_st* stream) {
  return restore(__func__, v, Access::read, a, stream);
}

PetscErrorCode VecCUDAManagedRestoreArrayWriteAsync(Vec v, PetscScalar* a[], CUstream_st* stream) {
  return restore(__func__, v, Access::write, a, stream);
}

PetscErrorCode VecCUDAManagedMarkModified(Vec v) {
  return guard(__func__, [&] {
    VecState& state = our_vec(v);
    call(VecSetErrorIfLocked(v, 1));
    call(PetscObjectStateIncrease(object(v)));
    state.note_write_through_kept_pointer();
  });
}
