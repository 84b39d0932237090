// Operations that carry one matrix's values over to another: AXPY, copy and duplicate.
#include "intrusions/parent_names.hpp"
#include "kernels/sparse/matrix_edits.hpp"
#include "kernels/vector/formulas.hpp"
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/parts.hpp"
#include "mat/storage/values.hpp"

namespace cudamanaged {
namespace {

/// Where each entry of a part of `from` is in that of `to`. Nothing if one is not there, and it may be empty if each
/// keeps its place.
std::optional<std::vector<std::int32_t>> find_positions(const Parts& from, const Parts& to, std::size_t part) {
  const HostRows x = from[part].host_rows();
  const HostRows y = to[part].host_rows();
  if (part == 0 && have_same_indices(x.blocks, y.blocks)) return std::vector<std::int32_t>();
  std::vector<std::int32_t> positions(from[part].entries());
  for (std::int32_t row = 0; row < x.rows(); ++row) {
    std::uint32_t at = y.begin(row);
    const std::uint32_t beyond = y.end(row);
    for (std::uint32_t k = x.begin(row), end = x.end(row); k < end; k += x.block) {
      const PetscInt column = from.global_column(part, x.column_of(k));
      while (at < beyond && to.global_column(part, y.column_of(at)) < column) at += y.block;
      if (at >= beyond || to.global_column(part, y.column_of(at)) != column) return std::nullopt;
      positions[k] = static_cast<std::int32_t>(at);
    }
  }
  return positions;
}

/// Whether the pattern of `from` lies within that of `to`. If it is smaller, `to` learns where. Collective.
bool lies_within(const Parts& from, const Parts& to, MatStructure structure, Side side) {
  bool within = from.mat->rmap->n == to.mat->rmap->n && from.mat->cmap->n == to.mat->cmap->n &&
                from.mat->cmap->rstart == to.mat->cmap->rstart && from[0].block() == to[0].block();
  for (std::size_t k = 0; k < from.size() && within; ++k) {
    if (structure == SAME_NONZERO_PATTERN) {
      within = from[k].entries() == to[k].entries();
      continue;
    }
    const bool is_shared = from[k].pattern() == to[k].pattern() && k == 0;  // Ghost columns may still differ.
    if (is_shared || to[k].pattern()->find_subset(from[k].pattern(), side)) continue;
    std::optional<std::vector<std::int32_t>> positions = find_positions(from, to, k);
    within = positions.has_value();
    if (!within) break;
    Pattern::Subset found{from[k].pattern(), side, {}};
    if (from[k].entries() < to[k].entries())
      found.positions.on(context().device, side, "matrix indices", [&] { return std::move(*positions); });
    to[k].pattern()->add_subset(std::move(found));
  }
  return on_all_ranks(comm_of(to.mat), within);
}

/// to = alpha * from, plus its old values if `add`. Returns false, having done nothing, if `to` needs more entries.
bool combine(const char* name, Mat to, bool add, PetscScalar alpha, Mat from, MatStructure structure, Edit::Then then) {
  if (!is_ours(to) || !is_ours(from) || !to->assembled || parent_of(to) != parent_of(from)) return false;
  const Parts x(from);
  const Parts y(to);
  if (!lies_within(x, y, structure, y.side_for_edits())) return false;

  Edit edit(name, y);
  const Scalar factor = from_petsc(alpha);
  for (std::size_t k = 0; k < y.size(); ++k) {
    const std::size_t size = y[k].entries();
    const Scalar* const in = x[k].read(edit);
    Scalar* const out = y[k].write(edit, add ? Access::update : Access::write);
    if (x[k].entries() < size) {
      if (!add) edit.for_each(Map<formula::Constant>{size, out, {}, {{}, Scalar(0)}});
      const Pattern::Subset& subset = *y[k].pattern()->find_subset(x[k].pattern(), edit.side());
      edit.for_each(AddAt{x[k].entries(), out, size, subset.positions.made_on(edit.side()), factor, in});
    } else if (add) {
      edit.for_each(Map<formula::Axpy>{size, out, {{in, out}}, {{}, factor}});
    } else {
      edit.for_each(Map<formula::Identity>{size, out, {{in}}, {}});
    }
  }
  edit.finish(add ? 2 * static_cast<double>(x.entries()) : 0, then);
  return true;
}

// PETSc takes two matrices with the same entry for AXPY or for copy to have one format, so each format has its own.

template <bool blocks>
void axpy(Mat y, PetscScalar alpha, Mat x, MatStructure structure) {
  if (combine("MatAXPY", y, true, alpha, x, structure, Edit::Then::nothing)) return;
  run_on_host<&_MatOps::axpy>("MatAXPY", y, alpha, x, structure);
}

template <bool blocks>
void copy(Mat from, Mat to, MatStructure structure) {
  if (combine("MatCopy", to, false, 1, from, structure, Edit::Then::raises_state)) return;
  if (copy_to_plain_twin(from, to, structure)) return;
  run_on_host<&_MatOps::copy>("MatCopy", from, to, structure);
}

/// PETSc copies the pattern. The values move to our memory at once, because users keep pointers to them.
void duplicate(Mat original, MatDuplicateOption option, Mat* result) {
  constexpr const char* name = "MatDuplicate";
  const bool on_device = on_all_ranks(comm_of(original), original->assembled && !original->structure_only &&
                                                             Parts(original).side_for_edits() == Side::device);
  OwnedMat made;
  if (on_device) {
    call(parent_ops(parent_of(original)).duplicate(original, MAT_DO_NOT_COPY_VALUES, made.out()));
    if (!is_ours(made)) take_over(made, OldValues::discard);  // Sequential BAIJ's duplicates are plain.
    for (Mat part : sequential_parts_of(made)) {
      if (part) move_values(part, OldValues::discard);
    }
    if (distribution_of(made) == Distribution::parallel) Halo::of(made).watch.expect(made, 0);  // Its parts are new.
    const Parts twin(original);
    for (std::size_t k = 0; k < twin.size(); ++k) SeqMatrix::of(sequential_parts_of(made)[k]).share_pattern(twin[k]);
    const Parts caught_up(made);
    if (option == MAT_COPY_VALUES) {
      combine(name, made, false, 1, original, SAME_NONZERO_PATTERN, Edit::Then::raises_state);
    } else {
      call(made->ops->zeroentries(made));
    }
  } else {
    run_on_host<&_MatOps::duplicate>(name, original, option, made.out());
    if (!is_ours(made)) take_over(made);
    if (made->assembled) settle_values(made);
  }
  flags_of(made) = flags_of(original);
  pass_on_asked_type(object(original), object(made.get()));
  *result = made.release();
}

}  // namespace

void set_combining_ops(_MatOps& ops, Parent parent) {
  ops.axpy = has_blocks(parent) ? entry<axpy<true>> : entry<axpy<false>>;
  ops.copy = has_blocks(parent) ? entry<copy<true>> : entry<copy<false>>;
  ops.duplicate = entry<duplicate>;
}

}  // namespace cudamanaged
