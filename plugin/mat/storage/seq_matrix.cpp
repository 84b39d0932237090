#include "mat/storage/seq_matrix.hpp"

#include <limits>

#include "exec/solve_scope.hpp"
#include "intrusions/assembly_state.hpp"
#include "intrusions/seqaij_fields.hpp"
#include "kernels/core/columns.hpp"
#include "kernels/sparse/blocks.hpp"
#include "kernels/spmv/block_product.hpp"
#include "kernels/vector/formulas.hpp"
#include "mat/storage/given_csr.hpp"
#include "mat/storage/host_work.hpp"
#include "mat/storage/kept_values.hpp"
#include "mat/storage/recent_patterns.hpp"
#include "mat/storage/values.hpp"

namespace cudamanaged {
namespace {

/// Beyond this the wait after a product is a small part of its time.
constexpr std::size_t most_entries_copied = 1 << 21;

}  // namespace

void SeqMatrix::require_countable(PetscInt rows, PetscInt columns, std::size_t entries) {
  constexpr PetscInt limit = std::numeric_limits<std::int32_t>::max();
  require(rows <= limit && columns <= limit && entries <= std::size_t{limit}, Failure::unsupported,
          "A rank's part of a matrix can have at most ", limit, " rows, columns and nonzeros. Use more ranks");
}

SeqMatrix& SeqMatrix::catch_up() {
  end_fill();
  bool changed = watch.changed(mat_);
  if (changed) move_values(mat_);  // Some of PETSc's products take their arrays over after assembly.
  changed =
      changed && !(values_ && values_->is_guarded());  // A guard sees every write, and tells better than the state.

  const HostRows pattern = pattern_of(mat_);
  PetscScalar* const values = values_of(mat_);
  const PetscInt rows = mat_->rmap->n;
  const PetscInt columns = mat_->cmap->n;
  const std::size_t entries = values_in(pattern);
  const PatternKey key{mat_->nonzerostate, pattern.blocks.row_start, pattern.blocks.column, rows, columns, entries};
  if (std::exchange(expects_same_pattern_, false) && pattern_key_) {
    PetscObjectState& known_state = std::get<0>(*pattern_key_);
    if (mat_->nonzerostate == known_state + 1) ++known_state;
  }
  if (key != pattern_key_) {
    require_countable(rows, columns, entries);
    // A tracked array keeps its buffer while the only current values are the device's.
    if (values_ && (values_->is_current(Side::host) || values_->is_guarded())) values_.reset();
    copies_ = {};
    relaxations = {};
    if (!std::exchange(is_pattern_given_, false))
      pattern_ =
          mat_->assembled ? RecentPatterns::of_context().find(pattern) : std::make_shared<Pattern>(pattern.block);
    csr_ = pattern.blocks;
    block_ = pattern.block;
    pattern_key_ = key;
  }
  require(values || entries == 0, Failure::wrong_state, "The matrix has a pattern but no values");

  if (!values_ || values_->address(Side::host) != reinterpret_cast<std::byte*>(values)) {
    values_.reset();
    values_ = given_device_values(mat_, values);
    if (!values_) values_ = buffer_for_values(values, entries);
    changed = !values_->one_address();  // An array that has just moved knows where its pages are.
    note_new_values();
    note_kept_values();
  }
  if (kept_ == Access::update && kept_watch_.program_may_have_run() && values_->may_have_new_host_values()) {
    changed = changed || !values_->one_address();
    note_new_values();
  }
  changed = changed || !values_->is_current(Side::device);  // The guard has seen a write.
  // A host copy that is out of date has not been handed out, so nobody has written it.
  if (changed && values_->is_current(Side::host)) {
    values_->note_host_write();
    note_new_values();
  }
  return *this;
}

void SeqMatrix::note_kept_values() {
  if (!values_) return;
  const auto* const array = reinterpret_cast<const PetscScalar*>(values_->address(Side::host));
  const bool is_programs = values_on_heap() && !petsc_owns_values(mat_);
  kept_ = is_programs ? Access::update : kept_access(mat_, array);
  if (kept_) values_->keep(Buffer::Upkeep::by_owner, "kept pointers");
}

bool SeqMatrix::end_fill() {
  if (!fill.end()) return false;
  HostWork::watch_accessors(mat_, true);
  watch.assume_changed();
  return true;
}

void SeqMatrix::expect_empty_assembly() {
  if (!values_ || !values_->one_address() || !watch.is_expected(mat_)) return;
  watch.expect(mat_, 1);
  note_new_values();  // The user may have written them through a kept pointer.
}

void SeqMatrix::note_zeroed() {
  if (values_->one_address() || device_values_are_private()) values_->note_zeroed();
}

void SeqMatrix::forget_arrays() {
  pattern_key_.reset();
  pattern_.reset();
  values_.reset();
  copies_ = {};
  relaxations = {};
}

bool SeqMatrix::values_on_heap() const {
  return !values_->one_address() &&
         !given_device_values(mat_, reinterpret_cast<const PetscScalar*>(values_->address(Side::host)));
}

void SeqMatrix::require_restored(Access access) const {
  require(!write_out_ && (access == Access::read || reads_out_ == 0), Failure::wrong_state,
          "The matrix's arrays are still out. Call MatCUDAManagedRestoreCSR", write_out_ ? "" : "Read", "() first");
}

Scalar* SeqMatrix::lend(const char* function, Access access) {
  require_restored(access);
  values_->end_shadow(function);
  share_values(mat_, function);
  catch_up();
  values_->note_device_pointer();
  Operation operation(function, {}, Side::device);
  Scalar* const values = reach(operation, access);
  operation.finish(0);
  context().device->queue.wait();
  if (access == Access::read) {
    ++reads_out_;
  } else {
    write_out_ = true;
  }
  return values;
}

void SeqMatrix::take_back(const char* function, Access access) {
  require(access == Access::read ? reads_out_ > 0 : write_out_, Failure::wrong_state, function,
          "() has no matching get: the arrays were restored already, or were got for another kind of access");
  context().device->queue.wait();
  if (access == Access::read) {
    --reads_out_;
  } else {
    write_out_ = false;
  }
}

Scalar* SeqMatrix::reach(Operation& operation, Access access) {
  require_restored(access);
  if (!device_values_are_private())
    access == Access::read ? operation.reads_exposed_memory() : operation.writes_exposed_memory();
  auto* const values = reinterpret_cast<Scalar*>(values_->acquire(visit(operation.side(), access)));
  if (access == Access::read) return values;
  values_->release(visit(operation.side(), access));
  note_new_values();
  return values;
}

const Scalar* SeqMatrix::read(Operation& operation) {
  if (operation.side() == Side::device) SolveScope::shadow_values(values_);
  values_->count_crossing(visit(operation.side(), Access::read));
  return reach(operation, Access::read);
}

Scalar* SeqMatrix::write(Operation& operation, Access access) {
  values_->count_crossing(visit(operation.side(), access));
  return reach(operation, access);
}

void SeqMatrix::publish(const char* operation) {
  if (write_out_) return;  // The matrix's other part was restored first.
  const bool can_wait = values_->is_guarded() && !HostWork::innermost();
  if (!can_wait && !values_->is_current(Side::host)) before_host_use(operation, false);
  if (has_blocks(mat_)) {
    has_stale_inverses_ = true;
    return call(PetscObjectStateIncrease(object(mat_)));
  }
  PetscScalar* unused = nullptr;
  call(MatSeqAIJRestoreArray(mat_, &unused));  // Drops the inverted diagonals that PETSc keeps.
}

DeviceMatrix<Scalar> SeqMatrix::multiplier(Operation& operation, bool transposed) {
  const auto& pattern = transposed ? pattern_->transposed(csr_).pattern : pattern_->planned(csr_);
  const bool copy_spares_wait =
      only_ours_ && !kept_ && entries() <= most_entries_copied && !device_values_are_private();
  if (!transposed && !copy_spares_wait) return {pattern, read(operation)};

  Copy& copy = copies_[transposed ? 1 : 0];
  if (!copy.matrix || copy.matrix->pattern() != pattern) copy = {DeviceMatrix<Scalar>(pattern), false};
  if (!copy.current) {
    Scalar* const values = copy.matrix->values_to_write();
    if (transposed && block_ > 1) {
      operation.for_each(GatherBlocks{entries(), static_cast<std::uint32_t>(block_), true, values, read(operation),
                                      entries(), pattern_->transposed(csr_).value_index.data()});
    } else if (transposed) {
      operation.for_each(
          Gather{entries(), values, read(operation), entries(), pattern_->transposed(csr_).value_index.data()});
    } else {
      operation.for_each(Map<formula::Identity>{entries(), values, {{read(operation)}}, {}});
    }
    copy.current = true;
  }
  return *copy.matrix;
}

void SeqMatrix::multiply(Operation& operation, const Scalar* x, const AddToBase& result, bool transposed,
                         bool is_last_kernel) {
  if (operation.side() == Side::host) {
    if (block_ > 1) return multiply_blocks_serial(host_rows(), read(operation), x, result, transposed);
    return (transposed ? multiply_transpose_serial : multiply_serial<Index>)(csr_, read(operation), x, result);
  }
  const DeviceMatrix<Scalar> matrix = multiplier(operation, transposed);
  matrix.multiply(x, result, is_last_kernel && operation.awaits_reading() ? &context().mailbox : nullptr);
}

std::optional<RowsForColumns> SeqMatrix::rows_for_columns(Operation& operation, bool transposed) {
  const DeviceMatrix<Scalar> matrix = multiplier(operation, transposed);
  const SpmvPlan& plan = matrix.pattern()->plan();
  if (!plan.takes_any_step() && !plan.has_blocks()) return std::nullopt;
  RowsForColumns made{{}, matrix.values()};
  const bool has_offsets = plan.lend_offsets(made);
  made.pattern = {{transposed    ? pattern_->transposed_rows(csr_)
                   : has_offsets ? extents(Side::device)
                                 : rows(Side::device),
                   block_}};
  return made;
}

void SeqMatrix::multiply(Operation& operation, const Panel& x, const Panel& y, bool transposed) {
  if (y.size() == 0) return;
  const std::optional<RowsForColumns> matrix = y.columns > 1 ? rows_for_columns(operation, transposed) : std::nullopt;
  const std::size_t together = matrix ? columns_at_once(std::max(x.stride, y.stride)) : 1;
  for (std::size_t first = 0; first < y.columns; first += together) {
    const Panel in = x.part(first, std::min(together, y.columns - first));
    const AddToBase result{{}, y.rows, nullptr, y.part(first, 1).at};
    if (!matrix || in.columns == 1) {
      multiply(operation, in.at, result, transposed, false);
      continue;
    }
    ColumnsProduct<AddToBase> kernel{{result}, *matrix};
    kernel.columns = {static_cast<int>(in.columns), in.at, x.stride, result.y, y.stride};
    operation.run(kernel);
  }
}

void SeqMatrix::before_host_use(const char* operation, bool sparse) {
  require_restored(Access::read);
  if (!mat_->assembled && !mat_->was_assembled) forget_arrays();  // It has been preallocated again.
  if (std::exchange(has_stale_inverses_, false) && mat_->assembled) forget_inverted_blocks(mat_);
  if (!values_) return;
  const TransferLog log(*context().device);
  sparse = sparse && !values_->is_zeroed();  // The host is about to fill them all.
  // On class L, HostWork has waited as far as the call needs.
  static_cast<void>(
      values_->acquire({Side::host, Access::read, 0, values_->bytes(), operation, sparse, true, Wait::done}));
}

void SeqMatrix::discard_values() {
  require_restored(Access::write);
  if (!values_ || !device_values_are_private()) return;
  const Visit all{Side::host, Access::write, 0, values_->bytes(), "matrix values"};
  static_cast<void>(values_->acquire(all));
  values_->release(all);
}

void SeqMatrix::before_host_write() {
  if (values_ && values_->is_guarded() && values_->is_current(Side::host)) values_->note_host_write();
}

}  // namespace cudamanaged
