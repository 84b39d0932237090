// The arithmetic of a basis. Products with one vector have kernels whose scalars need no copy, and those with a matrix
// use cuBLAS.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "exec/array_requests.hpp"
#include "kernels/dense/projection.hpp"
#include "kernels/vector/elementwise.hpp"
#include "mat/dense/type.hpp"
#include "slepc/basis.hpp"

namespace cudamanaged {
namespace {

template <class T>
void reduce_over_ranks(BV basis, T* values, std::size_t count, MPI_Op op = MPIU_SUM) {
  MPI_Datatype type = MPIU_SCALAR;
  if constexpr (!std::is_same_v<T, Scalar>) type = MPIU_REAL;
  if (size_of(comm_of(basis)) > 1)
    call_mpi(MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, op, comm_of(basis)));
}

/// Rows and columns from the first up to the end of each.
Panel block_of(const Panel& whole, PetscInt first_row, PetscInt end_row, PetscInt first_column, PetscInt end_column) {
  Panel block = whole.part(first_column, end_column - first_column);
  block.rows = end_row - first_row;
  block.at += first_row;
  return block;
}

/// The coefficients of a vector: the given ones, or else those in the basis's buffer.
class Coefficients {
 public:
  Coefficients(BV basis, PetscScalar* given) : at(given), buffer_(given ? nullptr : basis->buffer) {
    const OwnRequest own;
    if (buffer_) call(VecGetArray(buffer_, &at));
  }
  ~Coefficients() {
    if (buffer_) static_cast<void>(VecRestoreArray(buffer_, &at));
  }
  Coefficients(const Coefficients&) = delete;
  Coefficients& operator=(const Coefficients&) = delete;

  PetscScalar* at;

 private:
  Vec buffer_;
};

/// Y = beta Y + alpha X Q, where a null Q is the identity.
void combine(BV y, PetscScalar alpha, PetscScalar beta, BV x, Mat q) {
  const Basis out(y);
  const Basis in(x);
  const Uses uses{in.use(Access::read), out.use(Access::update)};
  DenseOperation operation =
      q ? DenseOperation("BVMult", {{q, Access::read}}, uses, Side::device) : DenseOperation("BVMult", {}, uses);
  const Panel result = out.active(*operation);
  if (!q) {
    operation->for_each(
        CombinePanels(result, from_petsc(alpha), in.columns(*operation, x->l, x->l + y->k - y->l), from_petsc(beta)));
    return operation.finish(3 * static_cast<double>(result.size()));
  }
  const DenseProduct product{
      in.active(*operation), Flip::none,      block_of(operation[0], x->l, x->k, y->l, y->k), Flip::none, result,
      from_petsc(alpha),     from_petsc(beta)};
  multiply(product);
  operation.finish(product.flops());
}

/// Columns `first` up to `end` become the active ones times flip(Q). Rows go a stretch at a time, through scratch.
template <Flip flip>
void combine_in_place(BV v, Mat q, PetscInt first, PetscInt end) {
  constexpr std::size_t most_scratch = 1 << 23;
  if (first >= end) return;
  const Basis basis(v);
  DenseOperation operation("BVMultInPlace", {{q, Access::read}}, {basis.use(Access::update)}, Side::device);
  const Panel weights = flip == Flip::none ? block_of(operation[0], v->l, v->k, first, end)
                                           : block_of(operation[0], first, end, v->l, v->k);
  const Panel in = basis.active(*operation);
  const Panel out = basis.columns(*operation, first, end);
  const auto stretch =
      static_cast<PetscInt>(std::min(out.rows, std::max<std::size_t>(most_scratch / out.columns / 32, 1) * 32));
  const Arena::Scope room(context().device->arena);
  auto* const scratch = room.take<Scalar>(stretch * out.columns);
  for (PetscInt row = 0; row < v->n; row += stretch) {
    const PetscInt beyond = row + std::min(stretch, v->n - row);
    const Panel target = block_of(out, row, beyond, 0, end - first);
    const Panel made{{target.rows, target.columns, target.rows}, scratch};
    multiply({block_of(in, row, beyond, 0, v->k - v->l), Flip::none, weights, flip, made});
    operation->for_each(CombinePanels::copy(made, target));
  }
  operation.finish(2 * static_cast<double>(out.size()) * static_cast<double>(in.columns));
}

/// M = Y^H X
void multiply_adjoint(BV x, BV y, Mat m) {
  const Basis right(x);
  const Basis left(y);
  Operation operation("BVDot", {right.use(Access::read), left.use(Access::read)}, Side::device);
  const Panel a = left.active(operation);
  const Panel b = right.active(operation);
  const Shape shape{a.columns, b.columns, a.columns};
  const Array<Scalar> on_device(context().device, MemoryKind::device, shape.size());
  const DenseProduct product{a, Flip::adjoint, b, Flip::none, {shape, on_device.data()}};
  multiply(product);
  std::vector<Scalar> sums(shape.size());
  on_device.download(sums.data(), sums.size(), "BVDot");
  operation.finish(product.flops());
  reduce_over_ranks(x, sums.data(), sums.size());
  PetscScalar* array = nullptr;
  const OwnRequest own;
  call(MatDenseGetArray(m, &array));
  const Panel target = block_of({shape_of(m), reinterpret_cast<Scalar*>(array)}, y->l, y->k, x->l, x->k);
  run_serial(ForEach<CombinePanels>{CombinePanels::copy({shape, sums.data()}, target)});
  call(MatDenseRestoreArray(m, &array));
}

std::vector<Scalar> run(Operation& operation, ProjectOnColumns kernel) {
  if (operation.side() == Side::host || kernel.columns.rows == 0) return project_serial(kernel);
  Mailbox& mailbox = context().mailbox;
  kernel.signal = mailbox.next_signal();
  kernel.partial_sums = static_cast<Scalar*>(mailbox.partial_results());
  operation.run(kernel);
  std::vector<Scalar> sums(kernel.columns.columns + 1);
  mailbox.receive(sums.data(), static_cast<int>(sums.size()));
  return sums;
}

bool is_column(const Basis& basis, PetscInt column, Vec vec) {
  const VecState* const state = VecState::find(vec);
  const View wanted = basis.from(column);
  return state && state->view().storage == wanted.storage && state->view().offset == wanted.offset;
}

/// y = beta y + alpha X q
void combine_into_vector(BV x, PetscScalar alpha, PetscScalar beta, Vec y, PetscScalar* q) {
  std::vector<Scalar> weights(x->k - x->l);
  {
    const Coefficients given(x, q);
    std::transform(given.at, given.at + weights.size(), weights.begin(),
                   [&](PetscScalar weight) { return from_petsc(alpha * weight); });
  }
  const Basis basis(x);
  BasisArray& array = basis.array();
  Operation operation("BVMultVec", {basis.use(Access::read), updates(y)});
  const Panel in = basis.active(operation);
  const double flops = 2 * static_cast<double>(in.size());
  if (array.expects_second_pass && !x->matrix && in.columns <= ProjectOnColumns::most_columns &&
      is_column(basis, x->k, y)) {
    ProjectOnColumns kernel{in, operation.array(1), true, from_petsc(beta)};
    std::copy(weights.begin(), weights.end(), kernel.weights.at);
    std::vector<Scalar> sums = run(operation, kernel);
    operation.finish(flops);
    basis.state().storage().may_cache_norms.insert(array.entries);  // So that any write raises its state.
    array.known = {basis.offset_of(x->l), basis.offset_of(x->k), x->n, state_number(array.entries.get()),
                   std::move(sums)};
    return;
  }
  std::size_t first = 0;
  do {
    const auto terms = static_cast<int>(std::min<std::size_t>(in.columns - first, LinearCombination::max_terms));
    LinearCombination body{in.rows, operation.array(1), first == 0 ? from_petsc(beta) : Scalar(1), terms, {}, {}};
    for (int k = 0; k < terms; ++k, ++first) {
      body.x.at[k] = in.part(first, 1).at;
      body.alpha.at[k] = weights[first];
    }
    operation.for_each(body);
  } while (first < in.columns);
  operation.finish(flops);
}

/// Whether the latest combination has left the products of the active columns with y, which may be the last of them.
bool knows_products(BV x, const Basis& basis, Vec y) {
  const std::optional<BasisArray::Projection>& known = basis.array().known;
  if (!known || x->matrix || known->state != state_number(basis.array().entries.get()) || known->rows != x->n)
    return false;
  const auto column = x->l + static_cast<PetscInt>(known->sums.size()) - 1;
  return known->first_offset == basis.offset_of(x->l) && known->y_offset == basis.offset_of(column) &&
         x->k <= column + 1 && is_column(basis, column, y);
}

/// The vector, times the matrix of the inner product if there is one. SLEPc keeps the latest such product.
Vec weighted(BV basis, Vec y) {
  if (!basis->matrix) return y;
  if (!basis->Bx) call(MatCreateVecs(basis->matrix, &basis->Bx, nullptr));
  if (basis->xid != id_of(y) || basis->xstate != state_number(y)) call(MatMult(basis->matrix, y, basis->Bx));
  basis->xid = id_of(y);
  basis->xstate = state_number(y);
  return basis->Bx;
}

/// q = X^H y
template <bool is_global>
void project(BV x, Vec y, PetscScalar* q) {
  constexpr std::size_t most = ProjectOnColumns::most_columns;
  const Basis basis(x);
  BasisArray& array = basis.array();
  std::vector<Scalar> sums(x->k - x->l);
  array.expects_second_pass = !knows_products(x, basis, y);
  if (array.expects_second_pass) {
    Operation operation("BVDotVec", {basis.use(Access::read), reads(weighted(x, y))});
    const Panel in = basis.active(operation);
    for (std::size_t first = 0; first < in.columns; first += most) {
      const Panel some = in.part(first, std::min(most, in.columns - first));
      std::copy_n(run(operation, {some, operation.array(1)}).begin(), some.columns, &sums[first]);
    }
    operation.finish(2 * static_cast<double>(in.size()));
  } else {
    std::copy_n(array.known.value().sums.begin(), sums.size(), sums.begin());
  }
  if (is_global) reduce_over_ranks(x, sums.data(), sums.size());
  std::transform(sums.begin(), sums.end(), Coefficients(x, q).at, to_petsc);
}

/// A negative number stands for all the active columns.
Panel one_or_active(const Basis& basis, const Operation& operation, PetscInt column) {
  return column < 0 ? basis.active(operation) : basis.columns(operation, column, column + 1);
}

void scale(BV v, PetscInt column, PetscScalar factor) {
  const Basis basis(v);
  Operation operation("BVScale", {basis.use(Access::update)});
  const CombinePanels scaling(one_or_active(basis, operation, column), 0, {}, from_petsc(factor));
  operation.for_each(scaling);
  operation.finish(static_cast<double>(scaling.size));
}

template <bool is_global>
void norm(BV v, PetscInt column, NormType type, PetscReal* result) {
  const Basis basis(v);
  Operation operation("BVNorm", {basis.use(Access::read)});
  const Panel in = one_or_active(basis, operation, column);
  std::vector<Real> sums =
      type == NORM_1 ? column_sums(operation, in, type)
      : type == NORM_INFINITY
          ? std::vector{in.size() > 0 ? operation.reduce(LargestRowSum{{}, in.rows, in}).at[0] : Real{0}}
          : std::vector{operation.reduce(PanelNorms{{}, in.size(), in}).at[1]};
  operation.finish(2 * static_cast<double>(in.size()));
  if (is_global) reduce_over_ranks(v, sums.data(), sums.size(), type == NORM_INFINITY ? MPIU_MAX : MPIU_SUM);
  const Real largest = sums.empty() ? 0 : *std::max_element(sums.begin(), sums.end());
  *result = type == NORM_1 || type == NORM_INFINITY ? largest : std::sqrt(largest);
}

/// With real scalars, a column whose eigenvalue has an imaginary part makes one complex vector with the next.
void normalise(BV v, PetscScalar* imaginary_parts) {
  const Basis basis(v);
  Operation operation("BVNormalize", {basis.use(Access::update)});
  const Panel all = basis.active(operation);
  std::vector<Real> squares = column_sums(operation, all, NORM_2);
  reduce_over_ranks(v, squares.data(), squares.size());
  for (std::size_t k = 0, width = 1; k < all.columns; k += width) {
    const bool is_pair = !PetscDefined(USE_COMPLEX) && imaginary_parts && imaginary_parts[v->l + k] != PetscScalar(0) &&
                         k + 1 < all.columns;
    width = is_pair ? 2 : 1;
    operation.for_each(CombinePanels(all.part(k, width), 0, {},
                                     1 / std::sqrt(std::accumulate(&squares[k], &squares[k] + width, Real{0}))));
  }
  operation.finish(3 * static_cast<double>(all.size()));
}

void copy(BV from, BV to) {
  const Basis in(from);
  const Basis out(to);
  Operation operation("BVCopy", {in.use(Access::read), out.use(Access::write)});
  operation.for_each(
      CombinePanels::copy(in.active(operation), out.columns(operation, to->l, to->l + from->k - from->l)));
  operation.finish(0);
}

void copy_column(BV v, PetscInt from, PetscInt to) {
  const Basis basis(v);
  Operation operation("BVCopyColumn", {basis.use(Access::update)});
  operation.for_each(
      CombinePanels::copy(basis.columns(operation, from, from + 1), basis.columns(operation, to, to + 1)));
  operation.finish(0);
}

}  // namespace

void set_basis_arithmetic(_BVOps& ops) {
  ops.mult = entry<combine>;
  ops.multvec = entry<combine_into_vector>;
  ops.multinplace = entry<combine_in_place<Flip::none>>;
  ops.multinplacetrans = entry<combine_in_place<Flip::adjoint>>;
  ops.dot = entry<multiply_adjoint>;
  ops.dotvec = entry<project<true>>;
  ops.dotvec_local = entry<project<false>>;
  ops.scale = entry<scale>;
  ops.norm = entry<norm<true>>;
  ops.norm_local = entry<norm<false>>;
  ops.normalize = entry<normalise>;
  ops.copy = entry<copy>;
  ops.copycolumn = entry<copy_column>;
}

}  // namespace cudamanaged
