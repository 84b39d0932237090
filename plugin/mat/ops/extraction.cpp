// Submatrices and transposes. PETSc makes them on the host. With MAT_REUSE_MATRIX they follow the source's values on
// the device, for as long as the patterns and the index sets are those of PETSc's latest run.
#include <algorithm>

#include <deque>

#include "mat/ops/ops.hpp"
#include "mat/storage/entry_map.hpp"
#include "vec/index_sets.hpp"

namespace cudamanaged {
namespace {

/// What one call takes and gives.
struct Extraction {
  const char* name;
  Mat source;
  std::vector<IS> sets;
  std::vector<Mat> targets = {};
  bool raises_state = false;  ///< PETSc raises the target's state after the operation.
};

bool is_usable(Mat mat) {
  return is_ours(mat) && mat->assembled && !mat->structure_only && !bound_to_host(mat) && !HostWork::innermost();
}

/// BAIJ takes whole blocks, in an order of its own, whatever an index set lists.
bool lists_whole_blocks(IS set, PetscInt block) {
  const IndexList list(set);
  for (PetscInt k = 0; k < list.size(); ++k) {
    const PetscInt index = list.data()[k];
    if (index % block != k % block ||
        (k > 0 && (k % block == 0 ? index <= list.data()[k - 1] : index != list.data()[k - 1] + 1)))
      return false;
  }
  return list.size() % block == 0;
}

/// The state of things after PETSc's latest run. It is attached to the first target.
class Record {
 public:
  static constexpr const char* attached_as = "cudamanaged_extraction";

  static Record* of(const Extraction& extraction) {
    return extraction.targets.empty() ? nullptr : attached<Record>(extraction.targets.front(), attached_as);
  }
  static bool can_describe(const Extraction& extraction) {
    return is_usable(extraction.source) && !extraction.targets.empty() &&
           std::all_of(extraction.targets.begin(), extraction.targets.end(), is_usable);
  }

  explicit Record(const Extraction& extraction) : name_(extraction.name) {
    for (IS set : extraction.sets) fingerprints_.push_back(fingerprint(set));
    add(extraction.source);
    for (Mat target : extraction.targets) add(target);
  }

  bool describes(const Extraction& extraction) const {
    if (!can_describe(extraction)) return false;
    const Record now(extraction);
    const auto same = [](const auto& a, const auto& b) { return a.lock() == b.lock(); };
    return name_ == now.name_ && fingerprints_ == now.fingerprints_ && ids_ == now.ids_ &&
           std::equal(patterns_.begin(), patterns_.end(), now.patterns_.begin(), now.patterns_.end(), same);
  }

  std::optional<EntryMap> map;  ///< Made at the first reuse.

 private:
  void add(Mat mat) {
    ids_.push_back(id_of(mat));
    for (const SeqMatrix* part : Parts(mat)) patterns_.emplace_back(part->pattern());
  }

  std::string_view name_;
  std::vector<std::size_t> fingerprints_;
  std::vector<PetscObjectId> ids_;
  std::vector<std::weak_ptr<Pattern>> patterns_;
};

using MakeMap = std::function<EntryMap(const Parts& source, const std::vector<Parts>& targets)>;

/// Returns false, having done nothing, if PETSc must refill the targets. Collective.
bool refill(const Extraction& extraction, const MakeMap& make_map) {
  Record* const record = Record::of(extraction);
  if (!on_all_ranks(comm_of(extraction.source), record && record->describes(extraction)) || !record) return false;
  const Parts source(extraction.source);
  const std::vector<Parts> targets(extraction.targets.begin(), extraction.targets.end());
  if (!record->map) record->map.emplace(make_map(source, targets));
  record->map->refill(extraction.name, source, targets, Edit::Then::nothing);
  for (Mat target : extraction.targets) {  // As in PETSc, this drops what was known of their symmetry.
    call(MatAssemblyBegin(target, MAT_FINAL_ASSEMBLY));
    call(MatAssemblyEnd(target, MAT_FINAL_ASSEMBLY));
    StateWatch& watch = MatState::find(target)->watch;
    if (extraction.raises_state && watch.is_expected(target)) watch.expect(target, 1);
  }
  return true;
}

/// `on_host` is PETSc's own, and returns the targets. Collective.
void extract(Extraction extraction, const MakeMap& make_map, const std::function<std::vector<Mat>()>& on_host) {
  const bool reuses = on_all_ranks(comm_of(extraction.source), !extraction.targets.empty());
  if (reuses && refill(extraction, make_map)) return;
  const std::vector<Mat> reused = extraction.targets;
  {
    const HostWork work(extraction.source, extraction.name);
    for (Mat target : reused) expect_refill(target);
    extraction.targets = on_host();
  }
  // PETSc may have written other columns into the old arrays, with no change of the nonzero state.
  for (Mat target : reused) {
    for (Mat part : is_ours(target) && !HostWork::innermost() ? sequential_parts_of(target) : std::array<Mat, 2>{}) {
      if (part && is_ours(part)) SeqMatrix::of(part).forget_arrays();
    }
  }
  const auto is_followed = [&](IS set) {
    return !has_blocks(extraction.source) || (set && lists_whole_blocks(set, PetscAbsInt(extraction.source->rmap->bs)));
  };
  if (Record::can_describe(extraction) && std::all_of(extraction.sets.begin(), extraction.sets.end(), is_followed))
    attach(extraction.targets.front(), Record::attached_as, std::make_unique<Record>(extraction));
}

void create_submatrices(Mat mat, PetscInt count, const IS* rows, const IS* columns, MatReuse reuse, Mat** results) {
  Extraction extraction{"MatCreateSubMatrices", mat, {rows, rows + count}};
  extraction.sets.insert(extraction.sets.end(), columns, columns + count);
  const auto targets_now = [&] { return count > 0 ? std::vector(*results, *results + count) : std::vector<Mat>(); };
  if (reuse == MAT_REUSE_MATRIX) extraction.targets = targets_now();
  const auto make_map = [&](const Parts& source, const std::vector<Parts>& targets) {
    std::deque<IndexList> lists(extraction.sets.begin(), extraction.sets.end());
    return EntryMap(source, targets, [&](std::size_t target, PetscInt row, std::size_t, PetscInt column) {
      return EntryMap::Position{lists[target].data()[row], lists[count + target].data()[column]};
    });
  };
  extract(extraction, make_map, [&] {
    call(parent_ops(parent_of(mat)).createsubmatrices(mat, count, rows, columns, reuse, results));
    return targets_now();
  });
  mat->submat_singleis = PETSC_FALSE;  // The option holds for one call.
}

/// Sequential AIJ does not have this operation.
void create_submatrix(Mat mat, IS rows, IS columns, MatReuse reuse, Mat* result) {
  Extraction extraction{"MatCreateSubMatrix", mat, {rows, columns}};
  if (reuse == MAT_REUSE_MATRIX) extraction.targets = {*result};
  const auto make_map = [&](const Parts& source, const std::vector<Parts>& targets) {
    const IndexList own_rows(rows);
    const IndexList own_columns(columns);
    const Parts& target = targets.front();
    std::vector<PetscInt> ghost_columns(target.halo ? target[1].host_rows().columns() : 0);
    if (target.halo) {
      const OwnedSF ghosts = make_sf(target.mat->cmap, target[1].host_rows().columns(), target.halo->ghost_columns());
      call(PetscSFBcastBegin(ghosts, MPIU_INT, own_columns.data(), ghost_columns.data(), MPI_REPLACE));
      call(PetscSFBcastEnd(ghosts, MPIU_INT, own_columns.data(), ghost_columns.data(), MPI_REPLACE));
    }
    return EntryMap(source, targets, [&](std::size_t, PetscInt row, std::size_t part, PetscInt column) {
      return EntryMap::Position{own_rows.data()[row], part == 0 ? own_columns.data()[column] : ghost_columns[column]};
    });
  };
  extract(extraction, make_map, [&] {
    call(parent_ops(parent_of(mat)).createsubmatrix(mat, rows, columns, reuse, result));
    PetscInt own_columns = 0;
    call(ISGetLocalSize(columns, &own_columns));
    const bool follows_set = parent_of(*result) == parent_of(mat) && (*result)->cmap->n == own_columns;
    return follows_set ? std::vector{*result} : std::vector<Mat>();
  });
}

void make_transpose(Mat mat, MatReuse reuse, Mat* result) {
  constexpr const char* name = "MatTranspose";
  if (reuse == MAT_INPLACE_MATRIX) return run_on_host<&_MatOps::transpose>(name, mat, reuse, result);
  Extraction extraction{name, mat, {}, {}, true};
  if (reuse == MAT_REUSE_MATRIX) extraction.targets = {*result};
  const auto make_map = [](const Parts& source, const std::vector<Parts>& targets) {
    const Parts& target = targets.front();
    return EntryMap(source, targets, [&](std::size_t, PetscInt row, std::size_t part, PetscInt column) {
      return EntryMap::Position{target.global_column(part, column), target.mat->rmap->rstart + row};
    });
  };
  extract(extraction, make_map, [&] {
    call(parent_ops(parent_of(mat)).transpose(mat, reuse, result));
    return std::vector{*result};
  });
}

}  // namespace

void set_extraction_ops(_MatOps& ops) {
  ops.createsubmatrices = entry<create_submatrices>;
  if (ops.createsubmatrix) ops.createsubmatrix = entry<create_submatrix>;
  ops.transpose = entry<make_transpose>;
}

}  // namespace cudamanaged
