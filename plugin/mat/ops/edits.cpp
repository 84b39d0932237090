// Operations that change a matrix's values by a scalar or a Vec.
#include "kernels/sparse/matrix_edits.hpp"
#include "kernels/sparse/matrix_product.hpp"
#include "kernels/vector/formulas.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"

namespace cudamanaged {
namespace {

void zero_entries(Mat mat) {
  if (!mat->assembled) return run_on_host<&_MatOps::zeroentries>("MatZeroEntries", mat);
  const Parts parts(mat);
  // The host is likely to fill the values again, and managed pages that the device has zeroed would have to come back.
  const bool stays_on_host = parts.diagonal().is_hosts_to_overwrite();
  Edit edit("MatZeroEntries", parts, {}, stays_on_host ? std::optional(Side::host) : std::nullopt);
  for (SeqMatrix* part : parts) {
    edit.for_each(Map<formula::Constant>{part->entries(), part->write(edit, Access::write), {}, {{}, Scalar(0)}});
    part->note_zeroed();
  }
  edit.finish(0);
}

void scale(Mat mat, PetscScalar factor) {
  const Parts parts(mat);
  Edit edit("MatScale", parts);
  for (SeqMatrix* part : parts) {
    Scalar* const values = part->write(edit);
    edit.for_each(Map<formula::Scale>{part->entries(), values, {{values}}, {{}, from_petsc(factor)}});
  }
  edit.finish(static_cast<double>(parts.entries()));
}

/// Returns false, having done nothing, if PETSc must first add entries.
bool change_diagonal(const char* name, Mat mat, bool add, Vec x, PetscScalar constant) {
  if (!mat->assembled || has_replaced_ops(mat)) return false;
  const Parts parts(mat);
  if (!parts.has_whole_diagonal()) return false;
  SeqMatrix& part = parts.diagonal();
  Edit edit(name, parts, {reads(x)});
  const auto rows = static_cast<std::size_t>(mat->rmap->n);
  edit.for_each(SetDiagonal{rows, part.write(edit), part.entries(), part.diagonal(edit.side()), add, edit.array(0),
                            from_petsc(constant)});
  edit.finish(add ? static_cast<double>(rows) : 0);
  return true;
}

void shift(Mat mat, PetscScalar amount) {
  if (!change_diagonal("MatShift", mat, true, nullptr, amount)) run_on_host<&_MatOps::shift>("MatShift", mat, amount);
}

void set_diagonal(Mat mat, Vec diagonal, InsertMode mode) {
  constexpr const char* name = "MatDiagonalSet";
  if (change_diagonal(name, mat, mode != INSERT_VALUES, diagonal, 0)) return;
  const HostWork work(mat, name);
  const auto ours = std::exchange(mat->ops->diagonalset, parent_ops(parent_of(mat)).diagonalset);  // Null in BAIJ.
  const PetscErrorCode code = MatDiagonalSet(mat, diagonal, mode);
  mat->ops->diagonalset = ours;
  call(code);
}

void scale_diagonally(Mat mat, Vec left, Vec right) {
  constexpr const char* name = "MatDiagonalScale";
  require_length(name, left, mat->rmap);
  require_length(name, right, mat->cmap);
  const Parts parts(mat);
  Edit edit(name, parts, {revisits(reads(left)), revisits(reads(right))});
  Scratch<Scalar> room;
  const std::array<const Scalar*, 2> column_factors{
      edit.array(1), right && parts.halo ? parts.halo->fetch(edit, edit.array(1), room) : nullptr};
  for (std::size_t k = 0; k < parts.size(); ++k) {
    SeqMatrix& part = parts[k];
    Scalar* const values = part.write(edit);
    if (left) {
      const ValueRows rows = part.value_extents(edit.side());
      const int team = edit.side() == Side::host ? 1 : team_for(rows.blocks);
      edit.for_each(ScaleRows{{}, static_cast<std::size_t>(rows.rows()) * team, team, rows, values, edit.array(0)});
    }
    if (right) edit.for_each(ScaleColumns{part.entries(), part.value_rows(edit.side()), values, column_factors[k]});
  }
  edit.finish(static_cast<double>(parts.entries()) * (left && right ? 2 : 1));
}

}  // namespace

void set_edit_ops(_MatOps& ops) {
  ops.zeroentries = entry<zero_entries>;
  ops.scale = entry<scale>;
  ops.shift = entry<shift>;
  ops.diagonalset = entry<set_diagonal>;
  ops.diagonalscale = entry<scale_diagonally>;
}

}  // namespace cudamanaged
