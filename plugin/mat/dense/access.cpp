// A sequential dense matrix's accessors, and the parent's operations that use its array with none. A parallel one asks
// its local rows.
#include <algorithm>

#include "exec/context.hpp"
#include "mat/dense/ops.hpp"
#include "mat/dense/type.hpp"
#include "vec/window_scope.hpp"

namespace cudamanaged {
namespace {

constexpr const char* accessor_name(Access access) {
  return access == Access::read    ? "MatDenseGetArrayRead"
         : access == Access::write ? "MatDenseGetArrayWrite"
                                   : "MatDenseGetArray";
}

DenseArray& without_part_out(Mat mat) {
  DenseArray& array = DenseArray::of(mat);
  array.require_no_part_out();
  return array;
}

template <Access access>
void get_array(Mat mat, PetscScalar** array) {
  const auto lock = lock_host_access();
  *array = without_part_out(mat).open(access, accessor_name(access));
}

template <Access access>
void restore_array(Mat mat, PetscScalar** array) {
  const auto lock = lock_host_access();
  if (access != Access::read) DenseArray::of(mat).close();
  if (array) *array = nullptr;
}

void get_column(Mat mat, PetscInt column, PetscScalar** array) {
  DenseArray& state = without_part_out(mat);
  *array = PetscSafePointerPlusOffset(state.open(Access::update, "MatDenseGetColumn"), column * state.shape().stride);
}

void restore_column(Mat mat, PetscScalar** array) {
  restore_array<Access::update>(mat, array);
  call(PetscObjectStateIncrease(object(mat)));
}

bool gives_device_pointers(const DenseArray& array) {
  return context().device->queue.has_peer() && array.has_array() && !array.wants_host();
}

template <Access access>
void get_array_and_type(Mat mat, PetscScalar** array, PetscMemType* type) {
  DenseArray& state = without_part_out(mat);
  if (type) *type = PETSC_MEMTYPE_HOST;
  if (!gives_device_pointers(state)) return get_array<access>(mat, array);
  call(access == Access::read ? VecGetArrayReadAndMemType(state.entries(), const_cast<const PetscScalar**>(array), type)
                              : VecGetArrayAndMemType(state.entries(), array, type));
}

template <Access access>
void restore_array_and_type(Mat mat, PetscScalar** array) {
  DenseArray& state = DenseArray::of(mat);
  if (!state.has_array() || VecState::of(state.entries()).device_pointers_out == 0)
    return restore_array<access>(mat, array);
  PetscScalar* pointer = nullptr;
  call(access == Access::read
           ? VecRestoreArrayReadAndMemType(state.entries(), const_cast<const PetscScalar**>(&pointer))
           : VecRestoreArrayAndMemType(state.entries(), &pointer));
  state.settle();
}

DenseArray& to_change(Mat mat) {
  DenseArray& array = DenseArray::of(mat);
  array.require_whole();
  return array;
}

void place_array(Mat mat, const PetscScalar* array) { to_change(mat).place(array); }
void reset_array(Mat mat) { to_change(mat).reset(); }
void replace_array(Mat mat, PetscScalar* array) {
  to_change(mat).replace(array, [](void* given) { Storage::FreeWithPetsc()(given); });
}

/// While the result lives, the accessors know that only the entries between some rows and columns are touched.
WindowScope few_entries(Mat mat, PetscInt m, const PetscInt* rows, PetscInt n, const PetscInt* columns, bool fills) {
  const DenseArray& array = DenseArray::of(mat);
  const Shape& shape = array.shape();
  Window window{0, 0, fills ? "MatSetValues" : "MatGetValues", fills};
  if (m > 0 && n > 0 && shape.size() > 0) {
    const auto place = [&](PetscInt row, PetscInt column) {
      return std::min<std::size_t>(std::max<PetscInt>(row, 0), shape.rows - 1) +
             std::min<std::size_t>(std::max<PetscInt>(column, 0), shape.columns - 1) * shape.stride;
    };
    const auto [top, bottom] = std::minmax_element(rows, rows + m);
    const auto [left, right] = std::minmax_element(columns, columns + n);
    window.first = place(*top, *left);
    window.size = place(*bottom, *right) + 1 - window.first;
  }
  return {VecState::of(array.entries()), window};
}

void set_values(Mat mat, PetscInt m, const PetscInt* rows, PetscInt n, const PetscInt* columns,
                const PetscScalar* values, InsertMode mode) {
  const auto lock = lock_host_access();
  const WindowScope few = few_entries(mat, m, rows, n, columns, true);
  call(dense_parent(mat).ops.setvalues(mat, m, rows, n, columns, values, mode));
}

void get_values(Mat mat, PetscInt m, const PetscInt* rows, PetscInt n, const PetscInt* columns, PetscScalar* values) {
  const auto lock = lock_host_access();
  const WindowScope few = few_entries(mat, m, rows, n, columns, false);
  call(dense_parent(mat).ops.getvalues(mat, m, rows, n, columns, values));
}

void end_assembly(Mat mat, MatAssemblyType) {
  if (DenseArray::of(mat).has_array()) VecState::of(DenseArray::of(mat).entries()).storage().being_filled = false;
  context().device->queue.end_fill();
}

void relax(Mat mat, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt local_its, Vec x) {
  const DenseOnHost on_host(mat, Access::read, "MatSOR");
  call(dense_parent(mat).ops.sor(mat, b, omega, type, shift, its, local_its, x));
}

void create_submatrix(Mat mat, IS rows, IS columns, MatReuse reuse, Mat* result) {
  const DenseOnHost on_host(mat, Access::read, "MatCreateSubMatrix");
  call(dense_parent(mat).ops.createsubmatrix(mat, rows, columns, reuse, result));
}

void create_submatrices(Mat mat, PetscInt count, const IS* rows, const IS* columns, MatReuse reuse, Mat** results) {
  const DenseOnHost on_host(mat, Access::read, "MatCreateSubMatrices");
  call(dense_parent(mat).ops.createsubmatrices(mat, count, rows, columns, reuse, results));
}

/// The factor's solves read the array with no accessor too.
template <class Factor>
void factor_in_place(Mat mat, const Factor& factor) {
  const DenseOnHost on_host(mat, Access::update, "in-place factorisation");
  DenseArray::of(mat).stay_on_host();
  factor();
}

void factor_lu(Mat mat, IS rows, IS columns, const MatFactorInfo* info) {
  factor_in_place(mat, [&] { call(dense_parent(mat).ops.lufactor(mat, rows, columns, info)); });
}

void factor_cholesky(Mat mat, IS order, const MatFactorInfo* info) {
  factor_in_place(mat, [&] { call(dense_parent(mat).ops.choleskyfactor(mat, order, info)); });
}

void factor_qr(Mat mat, IS order, const MatFactorInfo* info) {
  factor_in_place(mat, [&] { call_dense_parent("QRFactor", mat, order, info); });
}

template <Access access>
void compose_accessors(DenseTable& table, const std::string& kind) {
  table.compose(concat("DenseGetArray", kind).c_str(), entry<get_array<access>>);
  table.compose(concat("DenseRestoreArray", kind).c_str(), entry<restore_array<access>>);
  table.compose(concat("DenseGetArray", kind, "AndMemType").c_str(), entry<get_array_and_type<access>>);
  table.compose(concat("DenseRestoreArray", kind, "AndMemType").c_str(), entry<restore_array_and_type<access>>);
}

}  // namespace

void set_dense_access_ops(DenseTable& table) {
  compose_accessors<Access::update>(table, "");
  compose_accessors<Access::read>(table, "Read");
  compose_accessors<Access::write>(table, "Write");
  table.compose("DenseGetColumn", entry<get_column>);
  table.compose("DenseRestoreColumn", entry<restore_column>);
  table.compose("DensePlaceArray", entry<place_array>);
  table.compose("DenseResetArray", entry<reset_array>);
  table.compose("DenseReplaceArray", entry<replace_array>);
  table.compose("QRFactor", entry<factor_qr>);
  _MatOps& ops = table.ops;
  ops.setvalues = entry<set_values>;
  ops.getvalues = entry<get_values>;
  ops.assemblyend = entry<end_assembly>;
  ops.sor = entry<relax>;
  ops.createsubmatrix = entry<create_submatrix>;
  ops.createsubmatrices = entry<create_submatrices>;
  ops.lufactor = entry<factor_lu>;
  ops.choleskyfactor = entry<factor_cholesky>;
}

}  // namespace cudamanaged
