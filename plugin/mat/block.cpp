#include "mat/block.hpp"

#include <limits>

#include "mat/values.hpp"

namespace cudamanaged {

Block& Block::of(Mat mat) {
  if (!mat->spptr) mat->spptr = new Block;
  return *static_cast<Block*>(mat->spptr);
}

void Block::discard(Mat mat) { delete static_cast<Block*>(std::exchange(mat->spptr, nullptr)); }

void Block::catch_up(Mat mat) {
  const PetscObjectState state = state_number(mat);
  if (state != values_state_) move_values(mat);  // Some of PETSc's products take their arrays over after assembly.

  const PetscInt* row_start = nullptr;
  const PetscInt* column = nullptr;
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetCSRAndMemType(mat, &row_start, &column, &values, nullptr));
  const PetscInt rows = mat->rmap->n;
  const PetscInt columns = mat->cmap->n;
  const PetscInt entries = rows > 0 ? row_start[rows] : 0;

  const PatternKey pattern{mat->nonzerostate, row_start, column, rows, columns, entries};
  if (pattern != pattern_) {
    constexpr PetscInt limit = std::numeric_limits<std::int32_t>::max();
    require(rows <= limit && columns <= limit && entries <= limit, Failure::unsupported,
            "A rank's part of a matrix can have at most ", limit, " rows, columns and nonzeros. Use more ranks");
    plan_.reset();
    transposed_plan_.reset();
    diagonal_entries_ = {};
    values_.reset();
    csr_ = {static_cast<std::int32_t>(rows), static_cast<std::int32_t>(columns), row_start, column};
    pattern_ = pattern;
  }
  require(values || entries == 0, Failure::wrong_state, "The matrix has a pattern but no values");

  if (!values_ || values_->address(Side::host) != reinterpret_cast<std::byte*>(values)) {
    values_.reset();
    values_ = buffer_for_values(values, entries);
    values_state_.reset();
  }
  if (state != values_state_) {
    values_->note_host_write();
    values_state_ = state;
  }
}

template <class Work>
void Block::with_values(Mat mat, Operation& operation, const Work& work) {
  catch_up(mat);
  const Visit visit{operation.side(), Access::read, 0, entries() * sizeof(Scalar), "matrix values"};
  // MatSeqAIJGetArray() cannot be intercepted, so no kernel may still be reading when the user has control.
  // Device memory could do without, but waits too, so that it times what managed memory would do.
  operation.reads_exposed_memory();
  work(reinterpret_cast<const Scalar*>(values_->acquire(visit)));
  values_->release(visit);
}

void Block::multiply(Mat mat, Operation& operation, Product product, bool transposed, bool is_last_kernel) {
  with_values(mat, operation, [&](const Scalar* values) {
    product.values = values;
    if (operation.side() == Side::host) {
      transposed ? multiply_transpose_serial(csr_, product) : multiply_serial(csr_, product);
      return;
    }
    Context& shared = context();
    std::optional<SpmvPlan>& plan = transposed ? transposed_plan_ : plan_;
    if (!plan) plan.emplace(shared.device, csr_, transposed, shared.options.spmv);
    operation.note_launch(false);
    operation.note_launch(plan->multiply(product, is_last_kernel ? &shared.mailbox : nullptr));
  });
}

void Block::copy_diagonal(Mat mat, Operation& operation, Scalar* diagonal) {
  with_values(mat, operation, [&](const Scalar* values) {
    const auto rows = static_cast<std::size_t>(csr_.rows);
    if (operation.side() == Side::host) {
      operation.for_each(Gather{rows, diagonal, values, entries(), find_diagonal(csr_).data()});
      return;
    }
    if (diagonal_entries_.size() != rows) diagonal_entries_ = {context().device, find_diagonal(csr_), "matrix indices"};
    operation.for_each(Gather{rows, diagonal, values, entries(), diagonal_entries_.data()});
  });
}

void Block::before_host_use(const char* operation, bool sparse) {
  // No kernel of ours outlasts a call or writes the values, so this only moves pages.
  if (values_ && !context().device->platform.limited()) {
    static_cast<void>(values_->acquire({Side::host, Access::read, 0, values_->bytes(), operation, sparse, true}));
  }
}

}  // namespace cudamanaged
