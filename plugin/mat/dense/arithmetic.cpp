// A dense matrix's operations that go entry by entry.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "mat/dense/operation.hpp"
#include "mat/dense/ops.hpp"
#include "mat/dense/type.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {
namespace {

/// y = alpha x + beta y. A null x is all ones.
void combine(const char* name, Mat y, Scalar alpha, Mat x, Scalar beta, double flops_each) {
  const DenseUse result{y, is_zero(beta) ? Access::write : Access::update};
  if (x)
    require(on_all_ranks(comm_of(y), x->rmap->n == y->rmap->n), Failure::wrong_size, name, ": the local sizes differ");
  DenseOperation operation = x ? DenseOperation(name, {result, {x, Access::read}}) : DenseOperation(name, {result});
  operation->for_each(CombinePanels(operation[0], alpha, x ? operation[1] : Panel{}, beta));
  operation.finish(flops_each * static_cast<double>(operation[0].size()));
}

void zero(Mat mat) { combine("MatZeroEntries", mat, 0, nullptr, 0, 0); }
void scale(Mat mat, PetscScalar factor) { combine("MatScale", mat, 0, nullptr, from_petsc(factor), 1); }
void add(Mat y, PetscScalar alpha, Mat x, MatStructure) { combine("MatAXPY", y, from_petsc(alpha), x, 1, 2); }

void duplicate(Mat mat, MatDuplicateOption option, Mat* result) {
  OwnedMat made;
  call(MatCreate(comm_of(mat), made.out()));
  call(MatSetLayouts(made, mat->rmap, mat->cmap));
  call(MatSetType(made, object(mat)->type_name));
  if (option == MAT_SHARE_NONZERO_PATTERN) call(MatDenseSetLDA(made, static_cast<PetscInt>(shape_of(mat).stride)));
  call(MatSetUp(made));
  if (option == MAT_COPY_VALUES) {
    combine("MatDuplicate", made, 1, mat, 0, 0);
    call(MatPropagateSymmetryOptions(mat, made));
  }
  *result = made.release();
}

/// The rank's part of the diagonal.
Panel diagonal_of(Mat mat, const Panel& rows) {
  const std::size_t first = std::min<std::size_t>(mat->rmap->rstart, rows.columns);
  return rows.part(first, rows.columns - first).diagonal();
}

void shift(Mat mat, PetscScalar amount) {
  DenseOperation operation("MatShift", {{mat, Access::update}});
  const Panel diagonal = diagonal_of(mat, operation[0]);
  operation->for_each(CombinePanels(diagonal, from_petsc(amount), {}, 1));
  operation.finish(static_cast<double>(diagonal.size()));
}

void get_diagonal(Mat mat, Vec vec) {
  require_length("MatGetDiagonal", vec, mat->rmap);
  call(VecSetErrorIfLocked(vec, 2));
  DenseOperation operation("MatGetDiagonal", {{mat, Access::read}}, {writes(vec)});
  const Panel diagonal = diagonal_of(mat, operation[0]);
  Scalar* const out = operation->array(0);
  operation->for_each(CombinePanels::copy(diagonal, Panel::row(out, diagonal.size())));
  operation->for_each(CombinePanels(Panel::row(out + diagonal.size(), vec->map->n - diagonal.size()), 0, {}, 0));
  operation.finish(0);
}

void scale_diagonally(Mat mat, Vec left, Vec right) {
  require_length("MatDiagonalScale", left, mat->rmap);
  require_length("MatDiagonalScale", right, mat->cmap);
  DenseOperation operation("MatDiagonalScale", {{mat, Access::update}},
                           {revisits(reads(left)), revisits(reads(right))});
  CombinePanels scaling(operation[0], 0, {}, 1);
  scaling.left = operation->array(0);
  scaling.right = operation->array(1);
  Scratch<Scalar> room;
  if (right && size_of(comm_of(mat)) > 1) {
    Scalar* const all = room.on(context().device, operation->side(), mat->cmap->N);
    Exchange(sf_to_all(mat->cmap)).run(*operation, Exchange::Direction::to_copies, scaling.right, all, Merge::insert);
    scaling.right = all;
  }
  operation->for_each(scaling);
  operation.finish(static_cast<double>(scaling.size) * (left && right ? 2 : 1));
}

template <class Reals>
void reduce_over_ranks(Mat mat, Reals& values, MPI_Op op) {
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPIU_REAL, op, comm_of(mat)));
}

/// Each column costs a launch and a wait, which short ones do not repay.
bool has_long_columns(Mat mat) { return mat->rmap->N >= mat->cmap->N; }

std::vector<Real> global_column_sums(const char* name, Mat mat, NormType type) {
  DenseOperation operation(name, {{mat, Access::read}}, {},
                           has_long_columns(mat) ? std::nullopt : std::optional(Side::host));
  std::vector<Real> sums = column_sums(*operation, operation[0], type);
  operation.finish(static_cast<double>(operation[0].size()));
  reduce_over_ranks(mat, sums, MPIU_SUM);
  return sums;
}

void norm(Mat mat, NormType type, PetscReal* result) {
  require(type == NORM_1 || type == NORM_FROBENIUS || type == NORM_INFINITY, Failure::unsupported,
          "No support for two norm");
  if (type == NORM_1) {
    const std::vector<Real> sums = global_column_sums("MatNorm", mat, type);
    *result = sums.empty() ? 0 : *std::max_element(sums.begin(), sums.end());
    return;
  }
  DenseOperation operation("MatNorm", {{mat, Access::read}});
  const Panel& rows = operation[0];
  std::array<Real, 1> value{type == NORM_FROBENIUS ? operation->reduce(PanelNorms{{}, rows.size(), rows}).at[1]
                            : rows.size() > 0      ? operation->reduce(LargestRowSum{{}, rows.rows, rows}).at[0]
                                                   : 0};
  operation.finish(static_cast<double>(rows.size()));
  reduce_over_ranks(mat, value, type == NORM_FROBENIUS ? MPIU_SUM : MPIU_MAX);
  *result = type == NORM_FROBENIUS ? std::sqrt(value[0]) : value[0];
}

void reduce_columns(Mat mat, PetscInt type, PetscReal* results) {
  if (type != NORM_1 && type != NORM_2) return call(dense_parent(mat).ops.getcolumnreductions(mat, type, results));
  for (const Real sum : global_column_sums("MatGetColumnNorms", mat, static_cast<NormType>(type)))
    *results++ = type == NORM_2 ? std::sqrt(sum) : sum;
}

}  // namespace

std::vector<Real> column_sums(Operation& operation, const Panel& panel, NormType type) {
  std::vector<Real> sums(panel.columns);
  for (std::size_t k = 0; k < sums.size(); ++k)
    sums[k] = operation.reduce(PanelNorms{{}, panel.rows, panel.part(k, 1)}).at[type == NORM_1 ? 0 : 1];
  return sums;
}

void copy_dense(Mat from, Mat to, MatStructure structure) {
  // The parent copies entry by entry to a type whose operation is not its own.
  if (!is_dense(to)) return call(dense_parent(local_rows(from)).ops.copy(from, to, structure));
  combine("MatCopy", to, 1, from, 0, 0);
  to->assembled = PETSC_TRUE;
}

void set_dense_arithmetic_ops(DenseTable& table) {
  _MatOps& ops = table.ops;
  ops.zeroentries = entry<zero>;
  ops.scale = entry<scale>;
  ops.axpy = entry<add>;
  ops.copy = entry<copy_dense>;
  ops.duplicate = entry<duplicate>;
  ops.shift = entry<shift>;
  ops.getdiagonal = entry<get_diagonal>;
  ops.diagonalscale = entry<scale_diagonally>;
  ops.norm = entry<norm>;
  ops.getcolumnreductions = entry<reduce_columns>;
}

}  // namespace cudamanaged
