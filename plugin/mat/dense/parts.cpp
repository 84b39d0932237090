// A dense matrix's columns and submatrices, which stand on its array.
#include "mat/dense/operation.hpp"
#include "mat/dense/ops.hpp"
#include "mat/dense/type.hpp"

namespace cudamanaged {
namespace {

/// The Vec that MatDenseGetColumnVec() gives.
struct Column {
  static constexpr const char* attached_as = "cudamanaged_column";

  /// Collective.
  static Vec of(Mat mat) {
    const auto* known = attached<Column>(mat, attached_as);
    if (known && known->layout == mat->rmap) return known->vec;
    auto made = std::make_unique<Column>();
    call(PetscLayoutReference(mat->rmap, made->layout.out()));
    made->vec = create_column_vec(mat);
    Vec vec = made->vec;
    attach(mat, attached_as, std::move(made));
    return vec;
  }

  Owned<PetscLayout, PetscLayoutDestroy> layout;
  OwnedVec vec;
};

template <Access access>
void get_column(Mat mat, PetscInt column, Vec* vec) {
  DenseArray& array = DenseArray::of(mat);
  array.require_whole();
  *vec = Column::of(mat);
  show_column(*vec, array.from(0, column));
  call(VecBindToCPU(*vec, bound_to_host(mat) ? PETSC_TRUE : PETSC_FALSE));
  if (access == Access::read) call(VecLockReadPush(*vec));
  array.has_column_out = true;
}

template <Access access>
void restore_column(Mat mat, PetscInt, Vec* vec) {
  DenseArray& array = DenseArray::of(mat);
  require(array.has_column_out, Failure::wrong_order, "Need to call MatDenseGetColumnVec() first");
  Vec column = Column::of(mat);
  if (access == Access::read) call(VecLockReadPop(column));
  show_column(column, {});
  array.has_column_out = false;
  array.settle();
  if (vec) *vec = nullptr;
  if (access == Access::read) return;
  call(PetscObjectStateIncrease(object(local_rows(mat))));
  call(PetscObjectStateIncrease(object(mat)));
}

void copy_column(Mat mat, Vec vec, PetscInt column) {
  require_length("MatGetColumnVector", vec, mat->rmap);
  call(VecSetErrorIfLocked(vec, 2));
  DenseOperation operation("MatGetColumnVector", {{mat, Access::read}}, {writes(vec)});
  operation->for_each(
      CombinePanels::copy(operation[0].part(column, 1), Panel::column(operation->array(0), mat->rmap->n)));
  operation.finish(0);
}

void get_submatrix(Mat mat, PetscInt first_row, PetscInt end_row, PetscInt first_column, PetscInt end_column,
                   Mat* result) {
  DenseArray& array = DenseArray::of(mat);
  array.require_whole();
  const PetscInt rows = end_row - first_row;
  const PetscInt columns = end_column - first_column;
  const auto stride = static_cast<PetscInt>(array.shape().stride);
  if (!array.part || array.part->rmap->n != rows || array.part->cmap->n != columns)
    array.part = create_dense_without_array(comm_of(mat), rows, rows, columns, stride);
  call(MatDenseSetLDA(array.part, stride));
  DenseArray::of(array.part).stand_on(array.from(first_row, first_column));
  call(MatBindToCPU(array.part, bound_to_host(mat) ? PETSC_TRUE : PETSC_FALSE));
  call(PetscObjectStateIncrease(object(array.part.get())));
  array.has_part_out = true;
  *result = array.part;
}

void restore_submatrix(Mat mat, Mat* part) {
  DenseArray& array = DenseArray::of(mat);
  require(array.has_part_out, Failure::wrong_order, "Need to call MatDenseGetSubMatrix() first");
  require(*part == array.part, Failure::bad_argument, "Not the matrix obtained from MatDenseGetSubMatrix()");
  DenseArray::of(array.part).require_whole();
  DenseArray::of(array.part).stand_on({});
  array.has_part_out = false;
  *part = nullptr;
}

}  // namespace

void set_dense_part_ops(DenseTable& table) {
  table.compose("DenseGetColumnVec", entry<get_column<Access::update>>);
  table.compose("DenseGetColumnVecRead", entry<get_column<Access::read>>);
  table.compose("DenseGetColumnVecWrite", entry<get_column<Access::write>>);
  table.compose("DenseRestoreColumnVec", entry<restore_column<Access::update>>);
  table.compose("DenseRestoreColumnVecRead", entry<restore_column<Access::read>>);
  table.compose("DenseRestoreColumnVecWrite", entry<restore_column<Access::write>>);
  table.ops.getcolumnvector = entry<copy_column>;
  if (table.is_parallel) return;  // The parent makes its submatrix around that of the local rows.
  table.compose("DenseGetSubMatrix", entry<get_submatrix>);
  table.compose("DenseRestoreSubMatrix", entry<restore_submatrix>);
}

}  // namespace cudamanaged
