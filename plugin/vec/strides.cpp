// Operations on components of a Vec's blocks. Arguments that are wrong go to PETSc's own code, for its error.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "exec/operation.hpp"
#include "kernels/vector/selections.hpp"
#include "vec/ops.hpp"

namespace cudamanaged {
namespace {

using reduction::Term;

PetscInt block_size(Vec vec) { return PetscAbsInt(vec->map->bs); }
std::size_t blocks_in(Vec vec) { return vec->map->n / block_size(vec); }
bool has_component(Vec vec, PetscInt k) { return k >= 0 && k < block_size(vec); }
bool is_ours_with(Vec vec, PetscInt component = 0) {
  return vec && VecState::find(vec) && has_component(vec, component);
}

/// Consecutive components.
struct Components {
  PetscInt first;
  PetscInt count;
};
Components all_of(Vec vec) { return {0, block_size(vec)}; }

Subset component_of(Vec vec, PetscInt k, PetscInt step) {
  return {static_cast<std::size_t>(vec->map->n), static_cast<std::size_t>(k), static_cast<std::size_t>(step)};
}

void change(const char* name, Vec vec, Components components, Change how, const PetscScalar* values) {
  call(VecSetErrorIfLocked(vec, 1));
  Operation operation(name, {updates(vec)});
  for (PetscInt k = 0; k < components.count; ++k) {
    operation.for_each(ChangeSelected{blocks_in(vec), how, operation.array(0),
                                      component_of(vec, components.first + k, block_size(vec)), from_petsc(values[k])});
  }
  operation.finish(0);
}

void set(Vec vec, PetscInt component, PetscScalar value) {
  if (!is_ours_with(vec, component)) return call(onward<VecStrideSet>(vec, component, value));
  change("VecStrideSet", vec, {component, 1}, Change::set, &value);
}

void scale(Vec vec, PetscInt component, PetscScalar factor) {
  if (!is_ours_with(vec, component)) return call(onward<VecStrideScale>(vec, component, factor));
  change("VecStrideScale", vec, {component, 1}, Change::multiply, &factor);
}

void scale_all(Vec vec, const PetscScalar* factors) {
  if (!is_ours_with(vec)) return call(onward<VecStrideScaleAll>(vec, factors));
  change("VecStrideScale", vec, all_of(vec), Change::multiply, factors);
}

/// This rank's result for each component.
template <class Body>
std::vector<typename Body::Value> reduce(const char* name, Vec vec, Components components, Term term) {
  Operation operation(name, {reads(vec)});
  std::vector<typename Body::Value> results;
  for (PetscInt k = components.first; k < components.first + components.count; ++k) {
    const Scalar* const start = blocks_in(vec) > 0 ? operation.array(0) + k : nullptr;
    results.push_back(
        operation.reduce(Body{{blocks_in(vec), start, static_cast<std::size_t>(block_size(vec))}, {}, term}).at[0]);
  }
  operation.finish(0);
  return results;
}

void sums(const char* name, Vec vec, Components components, Term term, PetscScalar* results) {
  const std::vector<Scalar> own = reduce<reduction::StridedSum>(name, vec, components, term);
  call_mpi(MPI_Allreduce(own.data(), results, static_cast<int>(own.size()), MPIU_SCALAR, MPIU_SUM, comm_of(vec)));
}

/// The largest values or magnitudes, or with Term::negated the smallest values. `index` may be null.
void extremes(const char* name, Vec vec, Components components, Term term, PetscInt* index, PetscReal* results) {
  struct Found {
    PetscReal value;
    PetscInt index;
  };
  std::vector<Found> found;
  for (const auto& best : reduce<reduction::StridedLargest>(name, vec, components, term)) {
    const PetscReal none = term == Term::magnitude ? 0 : PETSC_MIN_REAL;
    const PetscInt local = static_cast<PetscInt>(best.index) * block_size(vec) + components.first;
    found.push_back(
        {best.index < 0 ? none : static_cast<PetscReal>(best.value), vec->map->rstart + (best.index < 0 ? -1 : local)});
  }
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, found.data(), static_cast<int>(found.size()), MPIU_REAL_INT, MPIU_MAXLOC,
                         comm_of(vec)));
  for (std::size_t k = 0; k < found.size(); ++k) results[k] = term == Term::negated ? -found[k].value : found[k].value;
  if (index) *index = found.front().index;
}

bool is_stride_norm(NormType type) { return type == NORM_1 || type == NORM_2 || type == NORM_INFINITY; }

void norms(Vec vec, Components components, NormType type, PetscReal* results) {
  constexpr const char* name = "VecStrideNorm";
  if (type == NORM_INFINITY) return extremes(name, vec, components, Term::magnitude, nullptr, results);
  std::vector<PetscScalar> totals(components.count);
  sums(name, vec, components, type == NORM_1 ? Term::magnitude : Term::square, totals.data());
  std::transform(totals.begin(), totals.end(), results, [type](PetscScalar total) {
    return type == NORM_1 ? PetscRealPart(total) : std::sqrt(PetscRealPart(total));
  });
}

void norm(Vec vec, PetscInt component, NormType type, PetscReal* result) {
  if (!is_ours_with(vec, component) || !is_stride_norm(type))
    return call(onward<VecStrideNorm>(vec, component, type, result));
  norms(vec, {component, 1}, type, result);
}

void norm_all(Vec vec, NormType type, PetscReal* results) {
  if (!is_ours_with(vec) || !is_stride_norm(type)) return call(onward<VecStrideNormAll>(vec, type, results));
  norms(vec, all_of(vec), type, results);
}

void sum(Vec vec, PetscInt component, PetscScalar* result) {
  if (!is_ours_with(vec, component)) return call(onward<VecStrideSum>(vec, component, result));
  sums("VecStrideSum", vec, {component, 1}, Term::value, result);
}

void sum_all(Vec vec, PetscScalar* results) {
  if (!is_ours_with(vec)) return call(onward<VecStrideSumAll>(vec, results));
  sums("VecStrideSum", vec, all_of(vec), Term::value, results);
}

template <Term term>
struct Extreme {
  static constexpr bool largest = term == Term::value;
  static constexpr const char* name = largest ? "VecStrideMax" : "VecStrideMin";

  static void of_one(Vec vec, PetscInt component, PetscInt* index, PetscReal* result) {
    if (is_ours_with(vec, component)) return extremes(name, vec, {component, 1}, term, index, result);
    call(largest ? onward<VecStrideMax>(vec, component, index, result)
                 : onward<VecStrideMin>(vec, component, index, result));
  }
  static void of_all(Vec vec, PetscInt* indices, PetscReal* results) {
    if (is_ours_with(vec) && !indices) return extremes(name, vec, all_of(vec), term, nullptr, results);
    call(largest ? onward<VecStrideMaxAll>(vec, indices, results) : onward<VecStrideMinAll>(vec, indices, results));
  }
};

enum class Way { gather, scatter };

/// Moves components between a Vec and a part that has `part_block` entries for each of the Vec's blocks. Null lists
/// count from 0.
void move(Way way, Vec whole, const PetscInt* in_whole, Vec part, PetscInt part_block, const PetscInt* in_part,
          PetscInt count, InsertMode mode) {
  const bool gathers = way == Way::gather;
  const char* const name = gathers ? "VecStrideGather" : "VecStrideScatter";
  require(mode == INSERT_VALUES || mode == ADD_VALUES || (mode == MAX_VALUES && !PetscDefined(USE_COMPLEX)),
          Failure::bad_argument, name, ": the mode must be INSERT_VALUES, ADD_VALUES or, for real numbers, MAX_VALUES");
  require(static_cast<std::size_t>(part->map->n) == blocks_in(whole) * part_block, Failure::out_of_range, name,
          ": the part has ", part->map->n, " local entries, but needs ", blocks_in(whole) * part_block);
  call(VecSetErrorIfLocked(gathers ? part : whole, 3));
  const auto listed = [](const PetscInt* list, PetscInt k) { return list ? list[k] : k; };
  for (PetscInt k = 0; k < count; ++k) {
    require(has_component(whole, listed(in_whole, k)) && listed(in_part, k) >= 0 && listed(in_part, k) < part_block,
            Failure::out_of_range, name, ": a component is outside its Vec's blocks");
  }
  const Change how = mode == INSERT_VALUES ? Change::set : mode == ADD_VALUES ? Change::add : Change::max;
  const bool overwrites = gathers && how == Change::set && part_block == 1 && count > 0;
  Operation operation(name,
                      {overwrites ? writes(part) : updates(gathers ? part : whole), reads(gathers ? whole : part)});
  for (PetscInt k = 0; k < count; ++k) {
    const Subset of_whole = component_of(whole, listed(in_whole, k), block_size(whole));
    const Subset of_part = component_of(part, listed(in_part, k), part_block);
    operation.for_each(ChangeSelected{blocks_in(whole), how, operation.array(0), gathers ? of_part : of_whole, 1,
                                      operation.array(1), gathers ? of_whole : of_part});
  }
  operation.finish(0);
}

void gather(Vec whole, PetscInt component, Vec part, InsertMode mode) {
  move(Way::gather, whole, &component, part, 1, nullptr, 1, mode);
}

void scatter(Vec part, PetscInt component, Vec whole, InsertMode mode) {
  move(Way::scatter, whole, &component, part, 1, nullptr, 1, mode);
}

void gather_subset(Vec whole, PetscInt count, const PetscInt* in_whole, const PetscInt* in_part, Vec part,
                   InsertMode mode) {
  move(Way::gather, whole, in_whole, part, block_size(part), in_part, count, mode);
}

void scatter_subset(Vec part, PetscInt count, const PetscInt* in_part, const PetscInt* in_whole, Vec whole,
                    InsertMode mode) {
  move(Way::scatter, whole, in_whole, part, block_size(part), in_part, count, mode);
}

/// Each part takes as many components as its own block size.
void move_all(Way way, Vec whole, Vec* parts, InsertMode mode) {
  std::vector<PetscInt> components;
  for (PetscInt first = 0; first < block_size(whole); first += block_size(*parts++)) {
    components.resize(block_size(*parts));
    std::iota(components.begin(), components.end(), first);
    move(way, whole, components.data(), *parts, block_size(*parts), nullptr, block_size(*parts), mode);
  }
}

void gather_all(Vec whole, Vec* parts, InsertMode mode) {
  is_ours_with(whole) && parts ? move_all(Way::gather, whole, parts, mode)
                               : call(onward<VecStrideGatherAll>(whole, parts, mode));
}

void scatter_all(Vec* parts, Vec whole, InsertMode mode) {
  is_ours_with(whole) && parts ? move_all(Way::scatter, whole, parts, mode)
                               : call(onward<VecStrideScatterAll>(parts, whole, mode));
}

}  // namespace

void set_stride_ops(_VecOps& ops) {
  ops.stridegather = entry<gather>;
  ops.stridescatter = entry<scatter>;
  ops.stridesubsetgather = entry<gather_subset>;
  ops.stridesubsetscatter = entry<scatter_subset>;
}

void redirect_strides(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {CUDAMANAGED_REDIRECTION(VecStrideSet, entry<set>), CUDAMANAGED_REDIRECTION(VecStrideScale, entry<scale>),
       CUDAMANAGED_REDIRECTION(VecStrideScaleAll, entry<scale_all>),
       CUDAMANAGED_REDIRECTION(VecStrideNorm, entry<norm>), CUDAMANAGED_REDIRECTION(VecStrideNormAll, entry<norm_all>),
       CUDAMANAGED_REDIRECTION(VecStrideSum, entry<sum>), CUDAMANAGED_REDIRECTION(VecStrideSumAll, entry<sum_all>),
       CUDAMANAGED_REDIRECTION(VecStrideMax, entry<Extreme<Term::value>::of_one>),
       CUDAMANAGED_REDIRECTION(VecStrideMaxAll, entry<Extreme<Term::value>::of_all>),
       CUDAMANAGED_REDIRECTION(VecStrideMin, entry<Extreme<Term::negated>::of_one>),
       CUDAMANAGED_REDIRECTION(VecStrideMinAll, entry<Extreme<Term::negated>::of_all>),
       CUDAMANAGED_REDIRECTION(VecStrideGatherAll, entry<gather_all>),
       CUDAMANAGED_REDIRECTION(VecStrideScatterAll, entry<scatter_all>)});
}

}  // namespace cudamanaged
