// A sequential dense matrix times a Vec. A parallel one moves the short Vec, and asks its local rows.
#include "mat/dense/operation.hpp"
#include "mat/dense/ops.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

/// The host, if the matrix lives there or the longer Vec does. The parent's BLAS then does the work.
bool runs_on_host(Mat mat, Vec x, Vec y) {
  Vec longer = x->map->n > y->map->n ? x : y;
  const VecState* const state = VecState::find(longer);
  return DenseArray::of(mat).wants_host() || (state && state->wants_host());
}

/// y = base + flip(A) x, by some of the columns. A transpose leaves the other entries of y as in the base, or alone.
void apply(const char* name, Mat mat, Flip flip, Vec x, Vec base, Vec y, PetscInt first, PetscInt end) {
  const bool is_plain = flip == Flip::none;
  require_length(name, x, is_plain ? mat->cmap : mat->rmap);
  require_length(name, y, is_plain ? mat->rmap : mat->cmap);
  call(VecSetErrorIfLocked(y, base ? 4 : 3));
  if (base) call(VecCopy(base, y));
  const bool keeps = base || (!is_plain && end - first < mat->cmap->n);
  DenseOperation operation(name, {{mat, Access::read}}, {revisits(reads(x)), keeps ? updates(y) : writes(y)},
                           Side::device);
  const Panel a = operation[0].part(first, end - first);
  const Panel in =
      is_plain ? Panel::column(operation->array(0) + first, a.columns) : Panel::column(operation->array(0), a.rows);
  const Panel out =
      is_plain ? Panel::column(operation->array(1), a.rows) : Panel::column(operation->array(1) + first, a.columns);
  const DenseProduct product{a, flip, in, Flip::none, out, 1, Scalar(base ? 1 : 0)};
  multiply(product);
  operation.finish(product.flops());
}

constexpr const char* name_for(Flip flip) { return flip == Flip::none ? "MatMult" : "MatMultTranspose"; }

template <Flip flip, auto Member>
void multiply_vec(Mat mat, Vec x, Vec y) {
  if (!runs_on_host(mat, x, y)) return apply(name_for(flip), mat, flip, x, nullptr, y, 0, mat->cmap->n);
  const DenseOnHost on_host(mat, Access::read, name_for(flip));
  call((dense_parent(mat).ops.*Member)(mat, x, y));
}

template <Flip flip, auto Member>
void multiply_add(Mat mat, Vec x, Vec base, Vec y) {
  if (!runs_on_host(mat, x, y)) return apply(name_for(flip), mat, flip, x, base, y, 0, mat->cmap->n);
  const DenseOnHost on_host(mat, Access::read, name_for(flip));
  call((dense_parent(mat).ops.*Member)(mat, x, base, y));
}

template <Flip flip>
constexpr const char* range_function = flip == Flip::none ? "MultColumnRange" : "MultHermitianTransposeColumnRange";
template <Flip flip>
constexpr const char* range_add_function =
    flip == Flip::none ? "MultAddColumnRange" : "MultHermitianTransposeAddColumnRange";

template <Flip flip>
void multiply_range(Mat mat, Vec x, Vec y, PetscInt first, PetscInt end) {
  if (!runs_on_host(mat, x, y)) return apply(name_for(flip), mat, flip, x, nullptr, y, first, end);
  const DenseOnHost on_host(mat, Access::read, name_for(flip));
  call_dense_parent(range_function<flip>, mat, x, y, first, end);
}

template <Flip flip>
void multiply_add_range(Mat mat, Vec x, Vec base, Vec y, PetscInt first, PetscInt end) {
  if (!runs_on_host(mat, x, y)) return apply(name_for(flip), mat, flip, x, base, y, first, end);
  const DenseOnHost on_host(mat, Access::read, name_for(flip));
  call_dense_parent(range_add_function<flip>, mat, x, base, y, first, end);
}

template <Flip flip, auto Plain, auto Adding>
void set_products(_MatOps& ops) {
  ops.*Plain = entry<multiply_vec<flip, Plain>>;
  ops.*Adding = entry<multiply_add<flip, Adding>>;
}

template <Flip flip>
void compose_ranges(DenseTable& table) {
  table.compose(range_function<flip>, entry<multiply_range<flip>>);
  table.compose(range_add_function<flip>, entry<multiply_add_range<flip>>);
}

}  // namespace

void set_dense_multiply_ops(DenseTable& table) {
  set_products<Flip::none, &_MatOps::mult, &_MatOps::multadd>(table.ops);
  set_products<Flip::transposed, &_MatOps::multtranspose, &_MatOps::multtransposeadd>(table.ops);
  set_products<Flip::adjoint, &_MatOps::multhermitiantranspose, &_MatOps::multhermitiantransposeadd>(table.ops);
  compose_ranges<Flip::none>(table);
  compose_ranges<Flip::adjoint>(table);
}

}  // namespace cudamanaged
