// The life of a basis, and access to its columns.
#include "slepc/basis.hpp"

#include <algorithm>

#include "intrusions/slepc_bases.hpp"
#include "mat/dense/type.hpp"
#include "mat/storage/identity.hpp"
#include "slepc/register.hpp"
#include "vec/access.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

void set_array(BV basis, BasisArray* array) { delete static_cast<BasisArray*>(std::exchange(basis->data, array)); }

bool has_room_for(BV basis, PetscInt columns) {
  return on_all_ranks(comm_of(basis), static_cast<std::size_t>(basis->ld) * columns <= std::size_t{PETSC_INT_MAX});
}

OwnedVec allocate(BV basis, PetscInt columns) {
  const PetscInt size = basis->ld * columns;
  return create_vec(PETSC_COMM_SELF, 1, size, size, View::guarded_zeros);
}

void resize(BV basis, PetscInt columns, PetscBool copies) {
  require(has_room_for(basis, columns), Failure::unsupported, "A rank's part of the basis would have over ",
          PETSC_INT_MAX, " entries. Use more ranks, or -bv_type vecs");
  OwnedVec made = allocate(basis, columns);
  if (copies) {
    const Basis old(basis);
    Operation operation("BVResize", {old.use(Access::read), updates(made)});
    const Panel kept = old.columns(operation, 0, std::min(columns, basis->m));
    operation.for_each(CombinePanels::copy(kept, {kept, operation.array(1)}));
    operation.finish(0);
  }
  set_array(basis, new BasisArray{std::move(made)});
}

void get_column(BV basis, PetscInt column, Vec*) {
  const int free = basis->ci[0] == -basis->nc - 1 ? 0 : 1;
  show_column(basis->cv[free], Basis(basis).from(column));
}

void restore_column(BV basis, PetscInt column, Vec*) { show_column(basis->cv[column == basis->ci[0] ? 0 : 1], {}); }

template <class Entry>
void get_array(BV basis, Entry** array) {
  const Basis where(basis);
  Entry* const all =
      open_on_host(where.state(), std::is_const_v<Entry> ? Access::read : Access::update, "BVGetArray", false);
  *array = PetscSafePointerPlusOffset(all, where.offset_of(-basis->nc));
}

void restore_array(BV basis, PetscScalar**) { close_on_host(Basis(basis).state()); }

void get_matrix(BV basis, Mat* result) {
  const PetscInt columns = basis->k - basis->l;
  if (basis->Aget && basis->Aget->cmap->N != columns) call(MatDestroy(&basis->Aget));
  if (!basis->Aget)
    basis->Aget = create_dense_without_array(comm_of(basis), basis->n, basis->N, columns, basis->ld).release();
  DenseArray& array = DenseArray::of(basis->Aget);
  array.stand_on(Basis(basis).from(basis->l));
  array.settle();
  call(PetscObjectStateIncrease(object(basis->Aget)));
  *result = basis->Aget;
}

void restore_matrix(BV basis, Mat* matrix) {
  DenseArray::of(basis->Aget).stand_on({});
  *matrix = nullptr;
}

void multiply_by_matrix(BV from, Mat matrix, BV to) {
  if (from->vmm != BV_MATMULT_VECS && is_ours(matrix) && !bound_to_host(matrix)) {
    const Basis in(from);
    const Basis out(to);
    Operation operation("BVMatMult", {in.use(Access::read), out.use(Access::write)}, Side::device);
    const Panel x = in.active(operation);
    return operation.finish(multiply_sparse(operation, matrix, false, x,
                                            out.columns(operation, to->l, to->l + static_cast<PetscInt>(x.columns))));
  }
  for (PetscInt k = 0; k < from->k - from->l; ++k) {
    Vec x = nullptr;
    Vec y = nullptr;
    call_slepc("BVGetColumn", from, from->l + k, &x);
    call_slepc("BVGetColumn", to, to->l + k, &y);
    call(MatMult(matrix, x, y));
    call_slepc("BVRestoreColumn", to, to->l + k, &y);
    call_slepc("BVRestoreColumn", from, from->l + k, &x);
  }
}

void view(BV basis, PetscViewer viewer) {
  PetscViewerFormat format = PETSC_VIEWER_DEFAULT;
  call(PetscViewerGetFormat(viewer, &format));
  if (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL) return;
  const char* name = nullptr;
  Mat matrix = nullptr;
  call(PetscObjectGetName(object(basis), &name));
  get_matrix(basis, &matrix);
  call(PetscObjectSetName(object(matrix), name));
  call(MatView(matrix, viewer));
  restore_matrix(basis, &matrix);
}

void destroy(BV basis) {
  set_array(basis, nullptr);
  call(MatDestroy(&basis->Aget));
  for (Vec& column : basis->cv) call(VecDestroy(&column));
}

/// The layout of a BV is not fixed from one release to the next.
bool runs_with_compiled_version() {
  PetscInt major = 0;
  PetscInt minor = 0;
  call_slepc<PetscInt*, PetscInt*, PetscInt*, PetscInt*>("SlepcGetVersionNumber", &major, &minor, nullptr, nullptr);
  return major == SLEPC_VERSION_MAJOR && minor == SLEPC_VERSION_MINOR;
}

bool construct(PetscObject given) {
  constexpr PetscInt alignment = 32;
  if (!runs_with_compiled_version()) return false;
  const auto basis = reinterpret_cast<BV>(given);  // NOLINT(misc-misplaced-const)
  const PetscInt rows = basis->map->n;
  if (basis->ld == 0) basis->ld = (rows + alignment - 1) / alignment * alignment;
  require(basis->ld >= rows, Failure::wrong_size, "The leading dimension ", basis->ld, " is below the ", rows,
          " local rows");
  if (!has_room_for(basis, basis->m)) return false;
  basis->data = basis->issplit ? nullptr : new BasisArray{allocate(basis, basis->m)};
  for (Vec& column : basis->cv) column = create_column_vec(comm_of(basis), basis->map).release();

  _BVOps& ops = *basis->ops;
  ops.resize = entry<resize>;
  ops.getcolumn = entry<get_column>;
  ops.restorecolumn = entry<restore_column>;
  ops.getarray = entry<get_array<PetscScalar>>;
  ops.getarrayread = entry<get_array<const PetscScalar>>;
  ops.restorearray = entry<restore_array>;
  ops.getmat = entry<get_matrix>;
  ops.restoremat = entry<restore_matrix>;
  ops.matmult = entry<multiply_by_matrix>;
  ops.view = entry<view>;
  ops.destroy = entry<destroy>;
  set_basis_arithmetic(ops);

  if (basis->Acreate) {  // From BVCreateFromMat().
    require(is_dense(basis->Acreate), Failure::wrong_type, "BVCreateFromMat() needs a dense matrix");
    const Basis made(basis);
    DenseOperation operation("BVCreateFromMat", {{basis->Acreate, Access::read}}, {made.use(Access::write)},
                             Side::device);
    operation->for_each(CombinePanels::copy(operation[0], made.columns(*operation, 0, basis->m)));
    operation.finish(0);
  }
  call(MatDestroy(&basis->Acreate));
  return true;
}

}  // namespace

Basis::Basis(BV basis) : basis_(basis) {
  // The left and the top part are 1 and -1, and `lsplit` is the number of the left one's columns, or minus the top
  // one's rows.
  for (; !basis->data; basis = basis->splitparent) {
    const PetscInt split = basis->splitparent->lsplit;
    offset_ += basis->issplit == 2 ? static_cast<std::size_t>(split) * basis->ld : basis->issplit == -2 ? -split : 0;
  }
  array_ = static_cast<BasisArray*>(basis->data);
  entries_ = array_->entries;
}

Panel Basis::columns(const Operation& operation, PetscInt first, PetscInt end) const {
  const Shape shape{static_cast<std::size_t>(basis_->n), static_cast<std::size_t>(std::max<PetscInt>(end - first, 0)),
                    static_cast<std::size_t>(basis_->ld)};
  return {shape, operation.array_of(entries_) + offset_of(first)};
}

void register_slepc_basis() { make_slepc_basis = construct; }

}  // namespace cudamanaged
