#include "mat/dense/array.hpp"

#include <algorithm>

#include <string_view>

#include "exec/array_requests.hpp"
#include "exec/context.hpp"
#include "exec/put_off_waits.hpp"
#include "intrusions/dense_fields.hpp"
#include "intrusions/matrix_spptr.hpp"
#include "mat/dense/type.hpp"
#include "petsccudamanaged.h"
#include "vec/access.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

/// What follows seqdense or mpidense in the name of the type, if it starts with one of them.
std::optional<std::string_view> type_suffix(Mat mat) {
  constexpr std::size_t length = std::string_view(MATSEQDENSE).size();
  const std::string_view type = object(mat)->type_name ? object(mat)->type_name : "";
  const std::string_view parent = type.substr(0, length);
  return parent == MATSEQDENSE || parent == MATMPIDENSE ? std::optional(type.substr(length)) : std::nullopt;
}

/// PETSc allocates the last column's gap too, and programs count on that.
std::size_t room_for(const Shape& shape) { return shape.size() > 0 ? shape.stride * shape.columns : 0; }

void require_fit(const Shape& shape) {
  require(fits_one_array(shape), Failure::unsupported,
          "A rank's part of a " MATDENSECUDAMANAGED " matrix can have at most ", PETSC_INT_MAX,
          " entries. Use more ranks, or a PETSc with 64-bit indices");
}

}  // namespace

bool is_dense(Mat mat) { return type_suffix(mat).has_value(); }
bool is_our_dense(Mat mat) { return type_suffix(mat) == VECCUDAMANAGED; }
bool is_plain_dense(Mat mat) { return type_suffix(mat) == ""; }

Mat local_rows(Mat dense) {
  Mat local = nullptr;
  call(MatDenseGetLocalMatrix(dense, &local));
  return local;
}

Shape shape_of(Mat dense) {
  Mat local = local_rows(dense);
  if (!local || !local->preallocated) return {};
  PetscInt stride = 0;
  call(MatDenseGetLDA(local, &stride));
  return {static_cast<std::size_t>(local->rmap->n), static_cast<std::size_t>(local->cmap->n),
          static_cast<std::size_t>(stride)};
}

DenseArray& DenseArray::of(Mat dense) {
  Mat local = local_rows(dense);
  require(local != nullptr, Failure::wrong_state, "The dense matrix has no array. Call MatSetUp() first");
  if (is_plain_dense(local)) take_over_dense(local);  // PETSc has replaced a parallel matrix's.
  auto& array = *static_cast<DenseArray*>(spare_pointer(local));
  array.mat_ = local;  // MatHeaderReplace() moves a matrix's contents to another address.
  array.catch_up();
  return array;
}

void DenseArray::attach(Mat local) {
  auto array = std::make_unique<DenseArray>();
  array->mat_ = local;
  array->catch_up();
  spare_pointer(local) = array.release();
}

void DenseArray::detach(Mat local, bool keeps_values) {
  const DenseArray& array = *static_cast<DenseArray*>(spare_pointer(local));
  PetscScalar* kept = nullptr;
  bool is_copy = false;
  if (keeps_values && of(local).has_array()) {
    const OwnRequest own;
    kept = of(local).open(Access::read, "MatSetType");
    is_copy = kept != array.source_.lent || array.source_.given;
  }
  if (is_copy) {
    const PetscScalar* const original = kept;
    call(PetscCalloc1(room_for(array.shape_), &kept));
    std::copy_n(original, array.shape_.extent(), kept);
  }
  set_dense_array(local, kept, is_copy || !kept);
  delete static_cast<DenseArray*>(std::exchange(spare_pointer(local), nullptr));
}

Vec DenseArray::entries() const {
  require(has_array(), Failure::wrong_state,
          "The dense matrix has no array. Call MatSetUp() or MatDensePlaceArray() first");
  return entries_;
}

View DenseArray::from(std::size_t row, std::size_t column) const {
  const std::size_t offset = row < shape_.rows && column < shape_.columns ? row + column * shape_.stride : 0;
  return {source_.view.storage, source_.view.offset + offset};
}

void DenseArray::allocate() {
  require_fit(shape_);
  take({View::guarded_zeros(room_for(shape_)), nullptr, true});
  settle();
}

void DenseArray::place(const PetscScalar* array) {
  require(!unplaced_ || !unplaced_->view.storage || shape_.size() == 0, Failure::wrong_order,
          "Need to call MatDenseResetArray() first");
  Source before = source_;
  lend(array);
  unplaced_ = std::move(before);
}

void DenseArray::reset() {
  if (unplaced_) take(std::exchange(unplaced_, std::nullopt).value());
}

void DenseArray::replace(PetscScalar* array, void (*free)(void*)) {
  lend(array);
  source_.given = {array, free};
}

void DenseArray::take(Source source) {
  require_fit(shape_);
  const std::size_t extent = shape_.extent();
  const bool is_borrowed = source.view.storage && source.view.storage->buffer.bytes() == extent * sizeof(Scalar);
  if ((source.lent && !is_borrowed) || (extent == 0 && !source.view.storage))
    source.view = View::borrow(source.lent, extent);
  if (!entries_ || static_cast<std::size_t>(entries_->map->n) != extent) {
    const auto size = static_cast<PetscInt>(extent);
    entries_ = create_vec(PETSC_COMM_SELF, 1, size, size, [](std::size_t) { return View(); });
  }
  if (source.view.storage != source_.view.storage) hold_.reset();
  source_ = std::move(source);
  show_column(entries_, source_.view);
  show_to_parent();
}

void DenseArray::catch_up() {
  const Shape before = std::exchange(shape_, shape_of(mat_));
  if (dense_array_of(mat_) != shown_) return adopt_parents_array();
  if (!entries_ || before.extent() != shape_.extent()) return take(source_);
  show_to_parent();
}

void DenseArray::adopt_parents_array() {
  PetscScalar* array = dense_array_of(mat_);
  if (!petsc_owns_dense_array(mat_)) return lend(array);
  require_fit(shape_);
  const View moved = View::guarded_zeros(room_for(shape_));
  moved.storage->buffer.fill_from_host(array, room_for(shape_) * sizeof(Scalar), "matrix values");
  take({moved, nullptr, true});
  call(PetscFree(array));
}

void DenseArray::show_to_parent() {
  shown_ = VecState::of(entries_).host_address();
  set_dense_array(mat_, shown_, false);
}

PetscScalar* DenseArray::open(Access access, const char* name) {
  PetscScalar* const array = open_on_host(VecState::of(entries_), access, name, false);
  show_to_parent();
  return array;
}

void DenseArray::close() { close_on_host(VecState::of(entries_)); }

void DenseArray::settle() const {
  Queue& queue = context().device->queue;
  if (!has_array() || !source_.view.storage->buffer.one_address()) return;
  PutOffWaits::active() ? PutOffWaits::owe() : queue.wait();
}

void DenseArray::require_whole() const {
  require(!has_column_out, Failure::wrong_order, "Need to call MatDenseRestoreColumnVec() first");
  require_no_part_out();
}

void DenseArray::require_no_part_out() const {
  require(!has_part_out, Failure::wrong_order, "Need to call MatDenseRestoreSubMatrix() first");
}

DenseOnHost::DenseOnHost(Mat mat, Access access, const char* name) {
  if (!mat || !is_our_dense(mat) || !local_rows(mat) || !DenseArray::of(mat).has_array()) return;
  DenseArray& array = DenseArray::of(mat);
  const OwnRequest own;
  array.open(access, name);
  if (access != Access::read) written_ = OwnedVec::share(array.entries());
}

DenseOnHost::~DenseOnHost() {
  if (written_) static_cast<void>(guard(nullptr, [this] { close_on_host(VecState::of(written_)); }));
}

OwnedVec create_column_vec(MPI_Comm comm, PetscLayout rows) {
  return create_vec(comm, PetscAbsInt(rows->bs), rows->n, rows->N, [](std::size_t) { return View(); });
}

void show_column(Vec vec, View column) {
  VecState& state = VecState::of(vec);
  state.require_restored(Access::write, "A dense matrix's column");
  state.replace(std::move(column));
  call(PetscObjectStateIncrease(object(vec)));
}

}  // namespace cudamanaged
