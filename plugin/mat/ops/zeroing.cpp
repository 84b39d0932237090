// MatZeroRows() and MatZeroRowsColumns(), where the pattern stays as it is.
#include <algorithm>

#include "kernels/sparse/matrix_edits.hpp"
#include "kernels/vector/formulas.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/parts.hpp"

namespace cudamanaged {
namespace {

/// This rank's share of the rows that all ranks name: local, distinct. Collective.
std::vector<std::int32_t> own_rows(Mat mat, PetscInt count, const PetscInt* rows) {
  const PetscLayout layout = mat->rmap;  // NOLINT(misc-misplaced-const)
  const auto all_within = [&](PetscInt first, PetscInt end) {
    return on_all_ranks(comm_of(mat),
                        std::all_of(rows, rows + count, [=](PetscInt row) { return row >= first && row < end; }));
  };
  std::vector<std::int32_t> own;
  if (all_within(layout->rstart, layout->rend)) {
    for (PetscInt k = 0; k < count; ++k) own.push_back(static_cast<std::int32_t>(rows[k] - layout->rstart));
    std::sort(own.begin(), own.end());
    own.erase(std::unique(own.begin(), own.end()), own.end());
    return own;
  }
  require(all_within(0, layout->N), Failure::out_of_range, "A row to be zeroed is out of the range [0, ", layout->N,
          ")");
  PetscInt own_count = 0;
  PetscInt* local = nullptr;
  call(PetscLayoutMapLocal(layout, count, rows, &own_count, &local, nullptr));
  own.assign(local, local + own_count);
  call(PetscFree(local));
  return own;
}

void zero_columns(Edit& edit, const Parts& parts, const Scalar* marks, bool with_vecs) {
  std::array<Scratch<Scalar>, 2> room;
  const Scalar* column_marks = marks;
  const Scalar* x = edit.array(0);
  for (SeqMatrix* part : parts) {
    if (part != &parts.diagonal()) {
      column_marks = parts.halo->fetch(edit, marks, room[0]);
      if (with_vecs) x = parts.halo->fetch(edit, x, room[1]);
    }
    const ValueRows rows = part->value_rows(edit.side());
    edit.for_each(ZeroColumns{
        {}, static_cast<std::size_t>(rows.rows()), rows, part->write(edit), marks, column_marks, x, edit.array(1)});
  }
}

template <bool with_columns>
void zero(Mat mat, PetscInt count, const PetscInt* rows, PetscScalar on_diagonal, Vec x, Vec b) {
  constexpr const char* name = with_columns ? "MatZeroRowsColumns" : "MatZeroRows";
  constexpr auto parents = with_columns ? &_MatOps::zerorowscolumns : &_MatOps::zerorows;
  const Parts parts(mat);
  const bool with_vecs = x && b;
  const bool keeps_pattern = with_columns || flags_of(mat).keep_nonzero_pattern;
  const bool only_zeroes = !with_columns && !with_vecs && on_diagonal == PetscScalar(0);
  if (!keeps_pattern || (!only_zeroes && !parts.has_whole_diagonal())) {
    return run_on_host<parents>(name, mat, count, rows, on_diagonal, x, b);
  }
  if (with_vecs) {
    require_length(name, x, mat->rmap);
    require_length(name, b, mat->rmap);
    call(VecSetErrorIfLocked(b, 6));
  }

  const std::vector<std::int32_t> own = own_rows(mat, count, rows);
  Edit edit(name, parts, {reads(with_vecs ? x : nullptr), updates(with_vecs ? b : nullptr)});
  const Side side = edit.side();
  CachedIndices listed;
  const std::int32_t* const chosen = listed.on(context().device, side, name, [&] { return std::vector(own); });
  Scratch<Scalar> room;
  const auto size = static_cast<std::size_t>(mat->rmap->n);
  Scalar* const marks = with_columns ? room.on(context().device, side, size) : nullptr;
  if (with_columns) edit.for_each(Map<formula::Constant>{size, marks, {}, {{}, Scalar(0)}});

  SeqMatrix& diagonal = parts.diagonal();
  edit.for_each(ZeroRows{{},
                         own.size(),
                         chosen,
                         diagonal.value_extents(side),
                         diagonal.write(edit),
                         only_zeroes ? nullptr : diagonal.diagonal(side),
                         from_petsc(on_diagonal),
                         edit.array(0),
                         edit.array(1),
                         marks});
  if (parts.halo) edit.for_each(ZeroRows{{}, own.size(), chosen, parts[1].value_extents(side), parts[1].write(edit)});
  if (with_columns) zero_columns(edit, parts, marks, with_vecs);
  edit.finish(0);
}

}  // namespace

void set_zeroing_ops(_MatOps& ops) {
  ops.zerorows = entry<zero<false>>;
  ops.zerorowscolumns = entry<zero<true>>;
}

}  // namespace cudamanaged
