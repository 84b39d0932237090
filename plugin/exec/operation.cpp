#include "exec/operation.hpp"

#include <algorithm>
#include "exec/solve_scope.hpp"

namespace cudamanaged {
namespace {

bool is_stock_gpu_vec(Vec vec) {
  if (!context().device->platform.is_gpu || !(has_type(vec, VECSEQCUDA) || has_type(vec, VECMPICUDA))) return false;
  // The duplicate of a Vec that is bound to the host has only host operations, yet says that it is not bound.
  if (!vec->ops->getarrayandmemtype) return false;
  // A column of a dense matrix that is placed on the host has the first column for its device array.
  const VecHeader& header = header_of(vec);
  return vec->offloadmask != PETSC_OFFLOAD_CPU || header.array == header.array_allocated;
}

std::size_t bytes_of(const Use* uses, std::size_t count) {
  std::size_t bytes = 0;
  for (const Use* use = uses; use < uses + count; ++use) {
    if (use->vec && !use->sparse) bytes += use->vec->map->n * sizeof(Scalar);
  }
  return bytes;
}

}  // namespace

void require_length(const char* operation, Vec vec, PetscLayout layout) {
  if (!vec || vec->map->n == layout->n) return;
  fail(Failure::wrong_size, operation, ": a Vec has ", vec->map->n, " local entries where the matrix needs ",
       layout->n);
}

Operation::Operation(const char* name, const Use* uses, std::size_t count, std::optional<Side> side)
    : name_(name), device_(*context().device), transfer_log_(device_), launches_before_(device_.queue.launch_number()) {
  operands_.reserve(count);
  for (std::size_t k = 0; k < count; ++k) {
    VecState* const ours = uses[k].vec ? VecState::find(uses[k].vec) : nullptr;
    if (ours) ours->require_restored(uses[k].access, name);
    operands_.push_back({uses[k], ours, nullptr, false});
  }
  for (std::size_t out = 0; out < count; ++out) {
    if (uses[out].access == Access::read) continue;
    for (std::size_t in = 0; in < count; ++in) {
      const Held& a = operands_[out];
      const Held& b = operands_[in];
      // Each thread can read an entry before it writes it, but not its neighbour's.
      if (a.ours != b.ours && overlap(a, b) && a.ours->start() != b.ours->start()) require_disjoint(out, in);
    }
  }
  side_ = side ? *side : choose_side();
  if (side_ == Side::host) device_.counters.note_host_operation(name, bytes_of(uses, count));
  try {
    acquire_all();
  } catch (...) {
    for (Held& operand : operands_) {
      if (!operand.ours) release(operand);
    }
    throw;
  }
  if (side_ == Side::device && device_.platform.is_gpu) time_log_.emplace();
}

Operation::~Operation() {
  if (finished_) return;
  try {
    release_and_wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the error that brought us here is the one to report
  }
}

bool Operation::overlap(const Held& a, const Held& b) {
  if (!a.ours || !b.ours || a.ours->size() == 0 || b.ours->size() == 0) return false;
  if (a.use.has_gaps || b.use.has_gaps) return a.ours->start() == b.ours->start();
  const std::less<const PetscScalar*> before;
  return before(a.ours->start(), b.ours->start() + b.ours->size()) &&
         before(b.ours->start(), a.ours->start() + a.ours->size());
}

Scalar* Operation::array_of(Vec vec) const {
  const auto is_it = [vec](const Held& operand) { return operand.use.vec == vec; };
  return vec ? reinterpret_cast<Scalar*>(std::find_if(operands_.begin(), operands_.end(), is_it)->array) : nullptr;
}

void Operation::require_disjoint(std::size_t a, std::size_t b) const {
  require(!overlap(operands_[a], operands_[b]), Failure::bad_argument, name_,
          ": the result overlaps an input. Copy one of them to a Vec of its own");
}

Side Operation::choose_side() const {
  bool inputs_on_host = HostPreference::active();
  for (const Held& operand : operands_) {
    if (!operand.use.vec) continue;
    if (operand.ours ? operand.ours->wants_host() : !is_stock_gpu_vec(operand.use.vec)) return Side::host;
    if (inputs_on_host && operand.use.access != Access::write)
      inputs_on_host = operand.ours && operand.ours->storage().buffer.is_ready_on_host();
  }
  return inputs_on_host || host_spares_transfers() ? Side::host : Side::device;
}

bool Operation::host_spares_transfers() const {
  std::size_t for_device = 0;
  std::size_t for_host = 0;
  bool all_at_hand = !SolveScope::active();
  for (const Held& operand : operands_) {
    if (!operand.use.vec) continue;
    if (operand.use.revisited || !operand.ours) return false;  // Then there is more to do than to pass over the arrays.
    const Buffer& buffer = operand.ours->storage().buffer;
    const std::size_t in = operand.use.access != Access::write ? operand.ours->size() : 0;
    const std::size_t out = operand.use.access != Access::read ? operand.ours->size() : 0;
    all_at_hand = all_at_hand && buffer.is_managed_at_hand();
    if (buffer.crosses_for_each_visit()) {
      for_device += in + out;
    } else {
      for_host += std::max(buffer.is_ready_on_host() ? 0 : in, out);
    }
  }
  return (for_host < for_device || (all_at_hand && for_host > 0)) && !PutOffWaits::active();
}

void Operation::acquire_all() {
  bool drained = false;
  // Inputs first: an output that discards its contents may be one of them.
  for (const bool discards : {false, true}) {
    for (Held& operand : operands_) {
      if (!operand.use.vec || (operand.use.access == Access::write) != discards) continue;
      if (operand.ours) {
        const Buffer& buffer = operand.ours->storage().buffer;
        Visit visit = operand.ours->visit(side_, operand.use.access, name_);
        visit.caught_up = drained;
        visit.sparse = visit.sparse || (operand.use.sparse && side_ == Side::host);
        operand.array = operand.ours->acquire(visit);
        drained = drained || buffer.needs_drain();
        if (buffer.exposed()) (operand.use.access == Access::read ? reads_exposed_ : writes_exposed_) = true;
        operand.acquired = true;
        if (side_ == Side::device && operand.use.revisited && buffer.wants_shadow()) {
          operand.array = static_cast<PetscScalar*>(borrow(operand.array, visit.bytes, visit.access));
        } else if (!operand.use.sparse) {
          buffer.count_crossing(visit);
        }
      } else {
        acquire_foreign(operand);
      }
    }
  }
}

void* Operation::borrow(void* array, std::size_t bytes, Access access) {
  require(array || bytes == 0, Failure::bad_argument, name_, ": the array must not be NULL");
  (access == Access::read ? reads_exposed_ : writes_exposed_) = true;
  const auto lend = side_ == Side::device ? Buffer::stage : Buffer::borrow;
  auto& [buffer, visit] =
      borrowed_.emplace_back(new Buffer(lend(context().device, array, bytes)), Visit{side_, access, 0, bytes, name_});
  buffer->count_crossing(visit);
  return buffer->acquire(visit);
}

void Operation::acquire_foreign(Held& operand) {
  Vec vec = operand.use.vec;
  PetscScalar** const array = &operand.foreign;
  const auto** const readable = const_cast<const PetscScalar**>(array);
  const bool host = operand.foreign_on_host = side_ == Side::host || !is_stock_gpu_vec(vec);
  switch (operand.use.access) {
    case Access::read:
      call(host ? VecGetArrayRead(vec, readable) : VecGetArrayReadAndMemType(vec, readable, nullptr));
      break;
    case Access::write:
      call(host ? VecGetArrayWrite(vec, array) : VecGetArrayWriteAndMemType(vec, array, nullptr));
      break;
    case Access::update: call(host ? VecGetArray(vec, array) : VecGetArrayAndMemType(vec, array, nullptr)); break;
  }
  operand.acquired = true;
  operand.array = operand.foreign;
  if (host && side_ == Side::device) {
    operand.array =
        static_cast<PetscScalar*>(borrow(operand.foreign, vec->map->n * sizeof(Scalar), operand.use.access));
  }
}

void Operation::release(Held& operand) const {
  if (!std::exchange(operand.acquired, false)) return;
  Vec vec = operand.use.vec;
  if (operand.ours) {
    if (operand.use.access != Access::read) call(PetscObjectStateIncrease(object(vec)));
    operand.ours->release(operand.ours->visit(side_, operand.use.access, name_));
    return;
  }
  PetscScalar** const array = &operand.foreign;
  const auto** const readable = const_cast<const PetscScalar**>(array);
  const bool host = operand.foreign_on_host;
  switch (operand.use.access) {
    case Access::read:
      return call(host ? VecRestoreArrayRead(vec, readable) : VecRestoreArrayReadAndMemType(vec, readable));
    case Access::write:
      return call(host ? VecRestoreArrayWrite(vec, array) : VecRestoreArrayWriteAndMemType(vec, array));
    case Access::update: return call(host ? VecRestoreArray(vec, array) : VecRestoreArrayAndMemType(vec, array));
  }
}

void Operation::release_and_wait() {
  finished_ = true;
  time_log_.reset();
  Queue& queue = device_.queue;
  const bool launched = queue.launch_number() != launches_before_;
  for (auto& [buffer, visit] : borrowed_) {
    // A copy that no kernel has written must not replace the original.
    if (side_ == Side::host || launched) buffer->release(visit);
  }
  for (Held& operand : operands_) release(operand);
  if (!launched || queue.latest() == Queue::Latest::finished) return;

  const bool must_wait =
      device_.platform.limited() || writes_exposed_ || (reads_exposed_ && queue.latest() == Queue::Latest::running);
  if (must_wait && PutOffWaits::active() && borrowed_.empty()) {
    PutOffWaits::owe();
  } else if (must_wait) {
    queue.wait();
  } else if (reads_exposed_ && queue.latest() == Queue::Latest::will_signal) {
    int nothing = 0;
    context().mailbox.receive(&nothing);
  }
}

void Operation::finish(double flops) {
  release_and_wait();
  log_flops(flops, side_ == Side::device && device_.platform.is_gpu);
}

}  // namespace cudamanaged
