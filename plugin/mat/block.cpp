#include "mat/block.hpp"

#include <limits>

#include "kernels/formulas.hpp"
#include "mat/given_csr.hpp"
#include "mat/ops.hpp"
#include "mat/values.hpp"
#include "vec/solve_scope.hpp"

namespace cudamanaged {
namespace {

/// Beyond this the wait after a product is a small part of its time.
constexpr std::size_t most_entries_copied = 1 << 21;

}  // namespace

void Block::require_countable(PetscInt rows, PetscInt columns, PetscInt entries) {
  constexpr PetscInt limit = std::numeric_limits<std::int32_t>::max();
  require(rows <= limit && columns <= limit && entries <= limit, Failure::unsupported,
          "A rank's part of a matrix can have at most ", limit, " rows, columns and nonzeros. Use more ranks");
}

Block& Block::catch_up() {
  bool changed = watch.changed(mat_);
  if (changed) move_values(mat_);  // Some of PETSc's products take their arrays over after assembly.

  const PetscInt* row_start = nullptr;
  const PetscInt* column = nullptr;
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetCSRAndMemType(mat_, &row_start, &column, &values, nullptr));
  const PetscInt rows = mat_->rmap->n;
  const PetscInt columns = mat_->cmap->n;
  const PetscInt entries = rows > 0 ? row_start[rows] : 0;

  const PatternKey key{mat_->nonzerostate, row_start, column, rows, columns, entries};
  if (key != pattern_key_) {
    require_countable(rows, columns, entries);
    // MatSetPreallocationCOO() raises the nonzero state after we have made the values, perhaps only on the device.
    if (values_ && (values_->is_current(Side::host) || values_->is_guarded())) values_.reset();
    copies_ = {};
    pattern_ = std::make_shared<Pattern>();
    csr_ = {static_cast<std::int32_t>(rows), static_cast<std::int32_t>(columns), row_start, column};
    pattern_key_ = key;
  }
  require(values || entries == 0, Failure::wrong_state, "The matrix has a pattern but no values");

  if (!values_ || values_->address(Side::host) != reinterpret_cast<std::byte*>(values)) {
    values_.reset();
    values_ = given_device_values(mat_, values);
    if (!values_) values_ = buffer_for_values(values, entries);
    changed = true;
  }
  // A host copy that is out of date has not been handed out, so nobody has written it.
  changed = changed || !values_->is_current(Side::device);  // The guard has seen a write.
  if (changed && values_->is_current(Side::host)) {
    values_->note_host_write();
    note_new_values();
  }
  return *this;
}

void Block::forget_arrays() {
  pattern_key_.reset();
  pattern_.reset();
  values_.reset();
  copies_ = {};
}

bool Block::values_on_heap() const {
  return !values_->one_address() &&
         !given_device_values(mat_, reinterpret_cast<const PetscScalar*>(values_->address(Side::host)));
}

void Block::require_restored(Access access) const {
  require(!write_out_ && (access == Access::read || reads_out_ == 0), Failure::wrong_state,
          "The matrix's arrays are still out. Call MatCUDAManagedRestoreCSR", write_out_ ? "" : "Read", "() first");
}

Scalar* Block::lend(const char* function, Access access) {
  require_restored(access);
  values_->end_shadow(function);
  share_values(mat_, function);
  catch_up();
  Operation operation(function, {}, Side::device);
  Scalar* const values = reach(operation, access);
  operation.finish(0);
  context().device->wait_for_user();
  if (access == Access::read) {
    ++reads_out_;
  } else {
    write_out_ = true;
  }
  return values;
}

void Block::take_back(const char* function, Access access) {
  require(access == Access::read ? reads_out_ > 0 : write_out_, Failure::wrong_state, function,
          "() has no matching get: the arrays were restored already, or were got for another kind of access");
  context().device->wait_for_user();
  if (access == Access::read) {
    --reads_out_;
  } else {
    write_out_ = false;
  }
}

Scalar* Block::reach(Operation& operation, Access access) {
  require_restored(access);
  // Device memory could do without the wait, but has it too, so that it times what managed memory would do.
  access == Access::read ? operation.reads_exposed_memory() : operation.writes_exposed_memory();
  auto* const values = reinterpret_cast<Scalar*>(values_->acquire(visit(operation.side(), access)));
  if (access == Access::read) return values;
  values_->release(visit(operation.side(), access));
  note_new_values();
  return values;
}

const Scalar* Block::read(Operation& operation) {
  if (operation.side() == Side::device) SolveScope::shadow_values(values_);
  values_->count_crossing(visit(operation.side(), Access::read));
  return reach(operation, Access::read);
}

Scalar* Block::write(Operation& operation, Access access) {
  values_->count_crossing(visit(operation.side(), access));
  return reach(operation, access);
}

void Block::publish(const char* operation) {
  if (write_out_) return;  // The matrix's other block was restored first.
  const bool can_wait =
      context().options.host_values == HostValues::lazy && values_->is_guarded() && !HostWork::innermost();
  if (!can_wait && !values_->is_current(Side::host)) before_host_use(operation, false);
  PetscScalar* unused = nullptr;
  call(MatSeqAIJRestoreArray(mat_, &unused));  // Drops the inverted diagonals that PETSc keeps.
}

Block::Multiplier Block::multiplier(Operation& operation, bool transposed) {
  const SpmvPlan& plan = transposed ? pattern_->transposed(csr_).plan : pattern_->plan(csr_);
  if (!transposed && !(only_ours_ && entries() <= most_entries_copied)) return {plan, read(operation)};

  Copy& copy = copies_[transposed ? 1 : 0];
  if (!copy.current) {
    if (copy.values.size() != entries()) copy.values = {context().device, MemoryKind::device, entries()};
    if (transposed) {
      operation.for_each(Gather{entries(), copy.values.data(), read(operation), entries(),
                                pattern_->transposed(csr_).value_index.data()});
    } else {
      operation.for_each(Map<formula::Identity>{entries(), copy.values.data(), {{read(operation)}}, {}});
    }
    copy.current = true;
  }
  return {plan, copy.values.data()};
}

void Block::multiply(Operation& operation, const Scalar* x, const AddToBase& result, bool transposed,
                     bool is_last_kernel) {
  if (operation.side() == Side::host) {
    return (transposed ? multiply_transpose_serial : multiply_serial<Index>)(csr_, read(operation), x, result);
  }
  const auto [plan, values] = multiplier(operation, transposed);
  Mailbox* const mailbox = is_last_kernel && operation.awaits_reading() ? &context().mailbox : nullptr;
  operation.note_launch(false);
  operation.note_launch(plan.multiply(values, x, result, mailbox));
}

void Block::before_host_use(const char* operation, bool sparse) {
  require_restored(Access::read);
  if (!mat_->assembled && !mat_->was_assembled) forget_arrays();  // It has been preallocated again.
  if (!values_) return;
  const TransferLog log(*context().device);
  // On class L, HostWork has waited as far as the call needs.
  static_cast<void>(
      values_->acquire({Side::host, Access::read, 0, values_->bytes(), operation, sparse, true, Wait::done}));
}

void Block::before_host_write() {
  if (values_ && values_->is_guarded() && values_->is_current(Side::host)) values_->note_host_write();
}

}  // namespace cudamanaged
