// Norms, and operations that give one number for each row.
#include "kernels/sparse/matrix_edits.hpp"
#include "kernels/vector/reductions.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"

namespace cudamanaged {
namespace {

void fold_rows(Operation& operation, const Parts& parts, Fold fold, Scalar* out) {
  FoldRows body{static_cast<std::size_t>(parts.mat->rmap->n), fold, out, parts.mat->cmap->N, 0, {}};
  for (SeqMatrix* part : parts)
    body.parts[body.part_count++] = {part->value_extents(operation.side()), part->read(operation)};
  operation.for_each(body);
}

void by_row(const char* name, Mat mat, Fold fold, Vec result) {
  require_length(name, result, mat->rmap);
  call(VecSetErrorIfLocked(result, 2));
  const Parts parts(mat);
  Operation operation(name, {writes(result)}, parts.side_for_edits());
  fold_rows(operation, parts, fold, operation.array(0));
  operation.finish(0);
}

void sums_of_magnitudes(Mat mat, Vec result) { by_row("MatGetRowSumAbs", mat, Fold::sum_of_magnitudes, result); }

/// The columns of the extremes are wanted on the host.
template <Fold fold, auto Member>
void extremes(Mat mat, Vec result, PetscInt* columns) {
  constexpr const char* name = fold == Fold::largest    ? "MatGetRowMax"
                               : fold == Fold::smallest ? "MatGetRowMin"
                                                        : "MatGetRowMaxAbs";
  columns ? run_on_host<Member>(name, mat, result, columns) : by_row(name, mat, fold, result);
}

void sum_columns(Operation& operation, SeqMatrix& part, Scalar* sums) {
  const Csr& csr = part.csr();
  const Scalar* const values = part.multiplier(operation, true).values();
  const ValueRows columns{
      {{csr.columns, csr.rows, csr.entries(), part.pattern()->transposed(csr).row_start.data(), nullptr},
       part.block()}};
  operation.for_each(
      FoldRows{static_cast<std::size_t>(columns.rows()), Fold::sum_of_magnitudes, sums, 0, 1, {{columns, values}}});
}

/// The largest sum of magnitudes along a row, or along a column.
Real largest_sum(Operation& operation, const Parts& parts, bool of_rows) {
  const Arena::Scope room(context().device->arena);
  const auto size = static_cast<std::size_t>((of_rows ? parts.mat->rmap : parts.mat->cmap)->n);
  auto* const sums = room.take<Scalar>(size);
  of_rows ? fold_rows(operation, parts, Fold::sum_of_magnitudes, sums) : sum_columns(operation, parts.diagonal(), sums);
  if (!of_rows && parts.halo) {
    auto* const others = room.take<Scalar>(parts[1].host_rows().columns());
    sum_columns(operation, parts[1], others);
    parts.halo->exchange().run(operation, Exchange::Direction::to_owners, others, sums, Merge::add);
  }
  return operation.reduce(reduction::MaxNorm{{size, sums}, {}}).at[0];
}

void norm(Mat mat, NormType type, PetscReal* result) {
  const Parts parts(mat);
  const bool frobenius = type == NORM_FROBENIUS;
  // Every rank must take the same way.
  if ((!frobenius && type != NORM_1 && type != NORM_INFINITY) ||
      !on_all_ranks(comm_of(mat), parts.side_for_edits() == Side::device)) {
    return run_on_host<&_MatOps::norm>("MatNorm", mat, type, result);
  }
  Operation operation("MatNorm", {}, Side::device);
  *result = frobenius ? 0 : largest_sum(operation, parts, type == NORM_INFINITY);
  for (SeqMatrix* part : parts) {
    if (frobenius)
      *result += operation.reduce(reduction::SumOfSquares{{part->entries(), part->read(operation)}, {}}).at[0];
  }
  operation.finish(static_cast<double>(parts.entries()) * (frobenius ? 2 : 1));
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, result, 1, MPIU_REAL, frobenius ? MPIU_SUM : MPIU_MAX, comm_of(mat)));
  if (frobenius) *result = std::sqrt(*result);
}

/// PCMG asks this of each Galerkin product, and the answer is nearly always that no row is zero.
void find_nonzero_rows(Mat mat, IS* rows) {
  constexpr const char* name = "MatFindNonzeroRows";
  const Parts parts(mat);
  bool has_none_zero = false;
  if (parts.side_for_edits() == Side::device) {
    Operation operation(name, {}, Side::device);
    const Arena::Scope room(context().device->arena);
    const auto size = static_cast<std::size_t>(mat->rmap->n);
    auto* const sums = room.take<Scalar>(size);
    fold_rows(operation, parts, Fold::sum_of_magnitudes, sums);
    has_none_zero = operation.reduce(reduction::Zeros{{size, sums}, {}}).at[0] == 0;
    operation.finish(0);
  }
  *rows = nullptr;
  if (!on_all_ranks(comm_of(mat), has_none_zero)) run_on_host<&_MatOps::findnonzerorows>(name, mat, rows);
}

}  // namespace

void set_summary_ops(_MatOps& ops) {
  ops.getrowsumabs = entry<sums_of_magnitudes>;
  if (ops.getrowmax) ops.getrowmax = entry<extremes<Fold::largest, &_MatOps::getrowmax>>;
  if (ops.getrowmin) ops.getrowmin = entry<extremes<Fold::smallest, &_MatOps::getrowmin>>;
  ops.getrowmaxabs = entry<extremes<Fold::largest_magnitude, &_MatOps::getrowmaxabs>>;
  ops.norm = entry<norm>;
  if (ops.findnonzerorows) ops.findnonzerorows = entry<find_nonzero_rows>;
}

}  // namespace cudamanaged
