#include "exec/stock_bridge.hpp"

#include <cuda_runtime_api.h>

#include "exec/vec_state.hpp"

namespace cudamanaged {
namespace {

constexpr bool has_stock_cuda = PetscDefined(HAVE_CUDA);
constexpr const char* reason = "stock CUDA types";

/// Null if the array is the host's, or if our device is not the one that stock code uses.
PetscScalar* address_for_stock(const View& view) {
  if (!view.storage || view.storage->buffer.lives_on_host() || !context().device->platform.is_gpu) return nullptr;
  return reinterpret_cast<PetscScalar*>(view.storage->buffer.address(Side::device)) + view.offset;
}

/// True if what one Vec does to the array's copies concerns other Vecs too.
bool shares_two_copies(const Storage& storage) { return storage.users.size() > 1 && !storage.buffer.one_address(); }

PetscOffloadMask mask_of(const View& view, const PetscScalar* stock_address) {
  if (!view.storage) return PETSC_OFFLOAD_UNALLOCATED;
  const Buffer& buffer = view.storage->buffer;
  if (buffer.lives_on_host() || !buffer.is_current(Side::device)) return PETSC_OFFLOAD_CPU;
  if (has_stock_cuda && buffer.bytes() > 0 && !stock_address) return PETSC_OFFLOAD_CPU;
  return buffer.is_current(Side::host) ? PETSC_OFFLOAD_BOTH : PETSC_OFFLOAD_GPU;
}

}  // namespace

StockBridge::~StockBridge() {
  if (arrays_.allocated) static_cast<void>(cudaFree(arrays_.allocated));
}

void StockBridge::leave(Vec vec) {
  show_to_stock_types(vec, nullptr);
  vec->offloadmask = PETSC_OFFLOAD_UNALLOCATED;
}

void StockBridge::publish_one(VecState& state) {
  PetscScalar* const device = has_stock_cuda ? address_for_stock(state.view()) : nullptr;
  state.vec->offloadmask = published_mask_ = mask_of(state.view(), device);
  if (!has_stock_cuda) return;
  arrays_.device = published_device_ = device ? device : arrays_.allocated;
  published_host_ = header_of(state.vec).array = state.host_address();
  show_to_stock_types(state.vec, &arrays_);
}

void StockBridge::publish(VecState& state) {
  publish_one(state);
  const View& view = state.view();
  if (!has_stock_cuda || !view.storage || !shares_two_copies(*view.storage)) return;
  for (VecState* user : view.storage->users) {
    if (user != &state) user->stock.publish_one(*user);
  }
}

/// VecCUDAPlaceArray() and the stock local-vector operations store their pointers straight into the Vec.
void StockBridge::follow_placed_arrays(VecState& state) {
  PetscScalar* const host = header_of(state.vec).array;
  const bool device_moved = arrays_.device != published_device_ && arrays_.device != arrays_.allocated;
  if (!device_moved && host == published_host_) return;

  PetscScalar* const placed = device_moved ? arrays_.device : host;
  if (std::exchange(placed_by_stock_, false)) {
    state.reset();
    if (!placed || placed == arrays_.device) return;
  }
  // Stock code may have written the array first, and has in any case brought the device up to date.
  if (device_moved && address_for_stock(state.view())) {
    state.storage().buffer.release(state.visit(Side::device, Access::update, reason));
  }
  state.place(View::borrow(placed, state.size()));
  placed_by_stock_ = true;
}

void StockBridge::follow_writes(VecState& state) {
  if (state.vec->offloadmask != PETSC_OFFLOAD_GPU || published_mask_ == PETSC_OFFLOAD_GPU) return;
  Buffer& buffer = state.storage().buffer;
  if (address_for_stock(state.view())) {
    // Stock code has brought only this Vec's part of a stale device copy up to date.
    buffer.adopt_device_write(state.visit(Side::device, Access::update, reason));
  } else if (state.size() > 0) {
    const Visit visit = state.visit(Side::host, Access::write, reason);
    const cudaError_t status = cudaMemcpy(buffer.acquire(visit), arrays_.allocated, visit.bytes, cudaMemcpyDefault);
    require(status == cudaSuccess, Failure::gpu, "CUDA failed to copy an array: ", cudaGetErrorString(status));
    Counters& counters = context().device->counters;
    counters.copied_to_host += visit.bytes;
    counters.bytes_moved_by[reason] += visit.bytes;
    buffer.release(visit);
  }
  state.note_change();
  publish_one(state);
}

void StockBridge::catch_up(VecState& state) {
  if (!has_stock_cuda) return;
  follow_placed_arrays(state);
  if (!state.view().storage) return;
  follow_writes(state);
  if (!shares_two_copies(state.storage())) return;
  for (VecState* user : state.storage().users) user->stock.follow_writes(*user);
}

}  // namespace cudamanaged
