// Operations on the entries that an index set names among the rank's own. Awkward sets go to PETSc's own code.
#include "vec/index_sets.hpp"

#include <array>
#include <limits>

#include "exec/operation.hpp"
#include "kernels/vector/selections.hpp"
#include "memory/checksum.hpp"
#include "memory/sided.hpp"
#include "vec/ops.hpp"

namespace cudamanaged {
namespace {

/// An index set as places in a Vec's local array. It is attached to the set.
class LocalIndices {
 public:
  static LocalIndices& of(IS indices, Vec vec) {
    constexpr const char* attached_as = "cudamanaged_local_indices";
    const Key key{fingerprint(indices), vec->map->rstart, vec->map->n};
    const auto* const known = attached<LocalIndices>(indices, attached_as);
    if (!known || known->key_ != key) attach(indices, attached_as, std::make_unique<LocalIndices>(indices, vec));
    return *attached<LocalIndices>(indices, attached_as);
  }

  LocalIndices(IS indices, Vec vec) : key_(fingerprint(indices), vec->map->rstart, vec->map->n), extent_(vec->map->n) {
    const IndexList list(indices);
    std::vector<bool> seen(extent_);
    size = list.size();
    all_own = extent_ <= std::numeric_limits<std::int32_t>::max();
    for (const PetscInt* index = list.data(); index < list.data() + size && all_own; ++index) {
      if (*index < 0) continue;
      all_own = *index >= vec->map->rstart && *index < vec->map->rend;
      if (!all_own) break;
      distinct = distinct && !seen[*index - vec->map->rstart];
      seen[*index - vec->map->rstart] = true;
    }
  }

  Subset on(Side side, IS indices) {
    return {extent_, 0, 1, places_.on(context().device, side, "exchange indices", [&] {
              const IndexList list(indices);
              std::vector<std::int32_t> places(size);
              std::transform(list.data(), list.data() + size, places.begin(), [this](PetscInt index) {
                return index < 0 ? -1 : static_cast<std::int32_t>(index - std::get<1>(key_));
              });
              return places;
            })};
  }

  std::size_t size = 0;
  bool all_own = true;
  bool distinct = true;

 private:
  using Key = std::tuple<std::size_t, PetscInt, PetscInt>;

  Key key_;
  std::size_t extent_;
  CachedIndices places_;
};

/// True if the two Vecs are as long and the set is sorted, so that PETSc will ignore the set. Collective.
bool takes_whole_vec(Vec full, IS indices, Vec reduced) {
  PetscBool sorted = PETSC_FALSE;
  if (full->map->N == reduced->map->N) call(ISGetInfo(indices, IS_SORTED, IS_GLOBAL, PETSC_TRUE, &sorted));
  return sorted;
}

/// Changes the named entries of `full`, or with `from_full` changes `reduced` by them. `reduced` may be null. Returns
/// false, having done nothing, if PETSc must.
bool change(const char* name, Vec full, IS indices, Vec reduced, bool from_full, Change how, PetscScalar factor) {
  if (!full || !indices || !VecState::find(full) || (reduced && takes_whole_vec(full, indices, reduced))) return false;
  LocalIndices& local = LocalIndices::of(indices, full);
  const bool fits = !reduced || (static_cast<std::size_t>(reduced->map->n) == local.size && reduced != full);
  if (!fits || !local.all_own || !(local.distinct || from_full)) return false;
  Vec out = from_full ? reduced : full;
  call(VecSetErrorIfLocked(out, from_full ? 4 : 1));
  Operation operation(name, {updates(out), reads(from_full ? full : reduced)});
  const Subset named = local.on(operation.side(), indices);
  const Subset all{local.size};
  operation.for_each(ChangeSelected{local.size, how, operation.array(0), from_full ? all : named, from_petsc(factor),
                                    operation.array(1), from_full ? named : all});
  operation.finish(0);
  return true;
}

void axpy(Vec full, IS indices, PetscScalar factor, Vec reduced) {
  if (!reduced || !change("VecISAXPY", full, indices, reduced, false, Change::add, factor))
    call(onward<VecISAXPY>(full, indices, factor, reduced));
}

void set(Vec vec, IS indices, PetscScalar value) {
  if (!change("VecISSet", vec, indices, nullptr, false, Change::set, value))
    call(onward<VecISSet>(vec, indices, value));
}

void shift(Vec vec, IS indices, PetscScalar amount) {
  if (!change("VecISShift", vec, indices, nullptr, false, Change::add, amount))
    call(onward<VecISShift>(vec, indices, amount));
}

}  // namespace

std::size_t fingerprint(IS indices) {
  if (!has_type(indices, ISSTRIDE)) {
    const IndexList list(indices);
    return checksum_of(list.data(), list.size());
  }
  std::array<PetscInt, 3> stride{};
  call(ISGetLocalSize(indices, stride.data()));
  call(ISStrideGetInfo(indices, &stride[1], &stride[2]));
  return ~checksum_of(stride.data(), stride.size());
}

void copy_indexed(Vec full, IS indices, ScatterMode mode, Vec reduced) {
  const bool is_valid = reduced && (mode == SCATTER_FORWARD || mode == SCATTER_REVERSE);
  if (!is_valid || !change("VecISCopy", full, indices, reduced, mode == SCATTER_REVERSE, Change::set, 1))
    call(onward<VecISCopy>(full, indices, mode, reduced));
}

void redirect_index_sets(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {CUDAMANAGED_REDIRECTION(VecISCopy, entry<copy_indexed>), CUDAMANAGED_REDIRECTION(VecISAXPY, entry<axpy>),
       CUDAMANAGED_REDIRECTION(VecISSet, entry<set>), CUDAMANAGED_REDIRECTION(VecISShift, entry<shift>)});
}

}  // namespace cudamanaged
