#include "exec/vec_state.hpp"

#include <unordered_map>

#include "exec/put_off_waits.hpp"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "memory/checksum.hpp"

namespace cudamanaged {
namespace {

/// A Vec has no spare field in every build of PETSc. Never destroyed, so that leaked Vecs call no CUDA at exit.
auto& states() {
  static auto& map = *new std::unordered_map<Vec, VecState>;
  return map;
}

std::size_t bytes_of(std::size_t size) { return checked_bytes(size, sizeof(Scalar)); }

bool has_cached_norm(Vec vec) {
  for (const NormType type : {NORM_1, NORM_2, NORM_FROBENIUS, NORM_INFINITY}) {
    PetscBool cached = PETSC_FALSE;
    PetscReal norm = 0;
    call(VecNormAvailable(vec, type, &cached, &norm));
    if (cached) return true;
  }
  return false;
}

View filled_with_zeros(View view, std::size_t size) {
  if (size == 0) return view;
  // Not put off until the first use: stock CUDA code takes the array without a word to us.
  Device& device = *context().device;
  Buffer& buffer = view.storage->buffer;
  const Visit visit{Side::device, Access::write, 0, buffer.bytes(), "VecCreate"};
  auto* const array = reinterpret_cast<Scalar*>(buffer.acquire(visit));
  launch(device.queue, ForEach<Map<formula::Constant>>{{size, array, {}, {{}, Scalar(0)}}});
  buffer.release(visit);
  if (device.platform.limited()) device.queue.drain();
  return view;
}

}  // namespace

Storage::Storage(std::size_t size) : buffer(Buffer::allocate(context().device, bytes_of(size))) {}

Storage::Storage(const PetscScalar* borrowed, std::size_t size)
    : buffer(Buffer::borrow(context().device, const_cast<PetscScalar*>(borrowed), bytes_of(size))) {}

Storage::Storage(std::size_t size, Guarded) : buffer(Buffer::guard(context().device, bytes_of(size), bytes_of(size))) {}

std::size_t Storage::checksum() {
  const Visit visit{Side::host, Access::read, 0, buffer.bytes(), "-cudamanaged_check_lent_arrays", true};
  return checksum_of_bytes(buffer.acquire(visit), buffer.bytes());
}

void Storage::change_copies(const std::function<void()>& change) {
  // What stock code has done, it did to the old copies.
  for (const VecState* user : std::set(users)) VecState::find(user->vec);
  const auto publish = [this] {
    for (VecState* user : users) user->publish();
  };
  try {
    change();
  } catch (const Error&) {
    publish();
    throw;
  }
  publish();
}

View View::zeros(std::size_t size) { return filled_with_zeros({std::make_shared<Storage>(size)}, size); }

View View::guarded_zeros(std::size_t size) {
  if (size == 0 || context().device->one_address() || !GuardedPages::available()) return zeros(size);
  return filled_with_zeros({std::make_shared<Storage>(size, Storage::Guarded())}, size);
}

View View::copy_of(const PetscScalar* values, std::size_t size, const char* reason) {
  View view{std::make_shared<Storage>(size)};
  view.storage->buffer.fill_from_host(values, bytes_of(size), reason);
  return view;
}

View View::borrow(const PetscScalar* array, std::size_t size) {
  if (!array && size > 0) return {};
  require(reinterpret_cast<std::uintptr_t>(array) % alignof(Scalar) == 0, Failure::bad_argument,
          "The array must be aligned to ", alignof(Scalar), " bytes");
  return {std::make_shared<Storage>(array, size)};
}

VecState* VecState::find(Vec vec) {
  const auto found = states().find(vec);
  if (found == states().end()) return nullptr;
  found->second.stock.catch_up(found->second);
  return &found->second;
}

VecState& VecState::of(Vec vec) {
  VecState* const state = find(vec);
  if (!state) {
    const char* const type = object(vec)->type_name;
    fail(Failure::wrong_type, "The Vec has type ", type ? type : "(none yet)",
         ", not cudamanaged. Use -vec_type cudamanaged, or VecCUDAManagedConvert()");
  }
  return *state;
}

VecState& VecState::attach(Vec vec, const Parent& parent, View view) {
  VecState& state = states().try_emplace(vec, vec, parent).first->second;
  state.replace(std::move(view));
  return state;
}

// The state is destroyed outside the map, since it may take other Vecs with it.
void VecState::detach(Vec vec) { states().extract(vec); }

VecState::~VecState() {
  StockBridge::leave(vec);
  if (!view_.storage) return;
  view_.storage->users.erase(this);
  view_.storage->may_cache_norms.erase(vec);
}

CooPlan& VecState::coo_plan() const {
  require(coo != nullptr, Failure::wrong_state, "Call VecSetPreallocationCOO() first, once the Vec has its type");
  return *coo;
}

bool VecState::wants_host() const { return bound_to_host(vec) || storage().buffer.wants_host(); }

void VecState::replace(View view) {
  if (view_.storage) {
    view_.storage->users.erase(this);
    view_.storage->may_cache_norms.erase(vec);
  }
  view_ = std::move(view);
  if (view_.storage) {
    view_.storage->users.insert(this);
    view_.storage->may_cache_norms.insert(vec);
  }
  publish();
}

// Like PETSc, allow a second place when there is no array to lose.
bool VecState::can_place() const { return !unplaced_ || !unplaced_->storage || size() == 0; }

void VecState::place(View view) {
  require(can_place(), Failure::wrong_state,
          "VecPlaceArray() was already called on this vector, without a call to VecResetArray()");
  unplaced_ = view_;
  replace(std::move(view));
}

void VecState::reset() {
  if (!unplaced_) return;
  replace(std::move(*unplaced_));
  unplaced_.reset();
}

Visit VecState::visit(Side side, Access access, const char* reason) const {
  if (!window) return {side, access, view_.offset * sizeof(Scalar), size() * sizeof(Scalar), reason};
  return {side,
          access,
          (view_.offset + window->first) * sizeof(Scalar),
          window->size * sizeof(Scalar),
          window->reason,
          true,
          window->fills && storage().being_filled,
          window->fills ? Wait::once_a_fill : Wait::always};
}

void VecState::require_restored(Access access, const char* operation) const {
  require(!write_out && (access == Access::read || reads_out == 0), Failure::wrong_state, operation,
          ": the Vec's array is still out. Call the matching VecCUDAManagedRestoreArray", write_out ? "" : "Read",
          "() first");
}

void VecState::check_lent_array(const char* operation) {
  Storage& shared = storage();
  require(shared.buffer.still_allocated(), Failure::wrong_state, operation, ": the array lent to this Vec was freed");
  if (!shared.last_checksum || !has_cached_norm(vec) || *shared.last_checksum == shared.checksum()) return;
  fail(Failure::wrong_state, operation,
       ": the array lent to this Vec has changed, so its cached norm is stale. Call VecCUDAManagedMarkModified()");
}

PetscScalar* VecState::acquire(const Visit& visit) {
  Storage& shared = storage();
  if (shared.buffer.borrowed() && context().options.check_lent_arrays) check_lent_array(visit.reason);
  if (PutOffWaits::active() && shared.buffer.wants_lease(visit)) PutOffWaits::lease(view_.storage);
  static_cast<void>(shared.buffer.acquire(visit));
  shared.being_filled = window && window->fills;
  if (shared.users.size() > 1 || shared.may_cache_norms.empty()) shared.may_cache_norms.insert(vec);
  publish();
  return reinterpret_cast<PetscScalar*>(shared.buffer.address(visit.side)) + view_.offset;
}

void VecState::release(const Visit& visit) {
  Storage& shared = storage();
  shared.buffer.release(visit);
  const bool checks = shared.buffer.borrowed() && context().options.check_lent_arrays;
  if (visit.access == Access::read && !checks) return;  // The end of a read changes nothing that is published.
  if (visit.access != Access::read) note_change();
  if (checks) shared.last_checksum = shared.checksum();
  publish();
}

void VecState::note_write_through_kept_pointer() {
  constexpr const char* name = "VecCUDAManagedMarkModified";
  Storage& shared = storage();
  Buffer& buffer = shared.buffer;
  // With two copies, the pointer is to the only current one, or else to the device's if the user can have that.
  const bool has_device_pointer = shared.device_pointer_given || (buffer.borrowed() && !buffer.has_mirror());
  const bool on_host = buffer.lives_on_host() || !buffer.is_current(Side::device) ||
                       (!buffer.one_address() && buffer.may_have_new_host_values()) ||
                       (!buffer.one_address() && buffer.is_current(Side::host) && !has_device_pointer);
  release(visit(on_host ? Side::host : Side::device, Access::update, name));
}

// Overlap differs from rank to rank and cached norms must not, so every Vec on the storage counts as changed.
void VecState::note_change() {
  if (column_of) call(PetscObjectStateIncrease(object(column_of.get())));
  std::set<Vec>& others = storage().may_cache_norms;
  if (others.size() == 1 && *others.begin() == vec) return;
  for (Vec other : others) {
    if (other != vec) call(PetscObjectStateIncrease(object(other)));
  }
  others = {vec};
}

PetscScalar* VecState::host_address() const {
  std::byte* const start = view_.storage ? view_.storage->buffer.address(Side::host) : nullptr;
  return start ? reinterpret_cast<PetscScalar*>(start) + view_.offset : nullptr;
}

void VecState::publish() {
  header_of(vec).array = host_address();
  stock.publish(*this);
}

}  // namespace cudamanaged
