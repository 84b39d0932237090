// Vec operations that return numbers. Each reduces its rank's part, then makes the same MPI call as PETSc's own.
#include <algorithm>

#include "exec/operation.hpp"
#include "kernels/vector/reductions.hpp"
#include "vec/ops.hpp"

namespace cudamanaged {
namespace {

enum class Scope { local, global };

template <Scope scope>
void reduce_ranks(Vec x, void* values, PetscInt count, MPI_Datatype type, MPI_Op op) {
  if (scope == Scope::global)
    call_mpi(MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, op, comm_of(x)));
}

std::size_t length(Vec x) { return static_cast<std::size_t>(x->map->n); }

template <class Body>
Reduced<Body> reduce_one(const char* name, double flops_per_entry, Vec x) {
  Operation operation(name, {reads(x)});
  const Reduced<Body> result = operation.reduce(Body{{length(x), operation.array(0)}, {}});
  operation.finish(flops_per_entry * static_cast<double>(length(x)));
  return result;
}

template <class Body>
Reduced<Body> reduce_two(const char* name, double flops_per_entry, Vec x, Vec y) {
  Operation operation(name, {reads(x), reads(y)});
  const Reduced<Body> result = operation.reduce(Body{{length(x), operation.array(0), operation.array(1)}, {}});
  operation.finish(flops_per_entry * static_cast<double>(length(x)));
  return result;
}

template <int Width>
void dot_batch(const char* name, bool conjugated, Vec x, int count, const Vec* y, PetscScalar* results) {
  std::array<Use, Width + 1> uses{reads(x)};
  std::transform(y, y + count, uses.begin() + 1, reads);
  Operation operation(name, uses.data(), count + 1);
  reduction::Dots<Width> body{{}, length(x), operation.array(0), {}, count, conjugated};
  for (int k = 0; k < count; ++k) body.y.at[k] = operation.array(k + 1);
  const auto sums = operation.reduce(body);
  std::transform(sums.at, sums.at + count, results, to_petsc);
  operation.finish(2.0 * count * static_cast<double>(length(x)));
}

template <Scope scope>
void dots(const char* name, bool conjugated, Vec x, PetscInt count, const Vec* y, PetscScalar* results) {
  // Wide kernels save launches, but have too few registers left to keep the memory busy.
  const PetscInt most = length(x) < (1U << 22) ? 32 : 8;
  for (PetscInt first = 0; first < count; first += most) {
    const int size = static_cast<int>(std::min(count - first, most));
    const auto batch = size == 1    ? dot_batch<1>
                       : size <= 4  ? dot_batch<4>
                       : size <= 8  ? dot_batch<8>
                       : size <= 16 ? dot_batch<16>
                                    : dot_batch<32>;
    batch(name, conjugated, x, size, y + first, results + first);
  }
  reduce_ranks<scope>(x, results, count, MPIU_SCALAR, MPIU_SUM);
}

template <Scope scope>
void dot(Vec x, Vec y, PetscScalar* result) {
  dots<scope>("VecDot", true, x, 1, &y, result);
}

template <Scope scope>
void tdot(Vec x, Vec y, PetscScalar* result) {
  dots<scope>("VecTDot", false, x, 1, &y, result);
}

template <Scope scope>
void mdot(Vec x, PetscInt count, const Vec* y, PetscScalar* results) {
  dots<scope>("VecMDot", true, x, count, y, results);
}

template <Scope scope>
void mtdot(Vec x, PetscInt count, const Vec* y, PetscScalar* results) {
  dots<scope>("VecMTDot", false, x, count, y, results);
}

template <Scope scope>
void dot_and_norm(Vec s, Vec t, PetscScalar* product, PetscScalar* norm_squared) {
  const auto sums = reduce_two<reduction::DotAndNorm>("VecDotNorm2", 4, s, t);
  std::array<PetscScalar, 2> both{to_petsc(sums.at[0]), to_petsc(sums.at[1])};
  reduce_ranks<scope>(s, both.data(), 2, MPIU_SCALAR, MPIU_SUM);
  *product = both[0];
  *norm_squared = both[1];
}

template <Scope scope>
void norm(Vec x, NormType type, PetscReal* result) {
  if (type == NORM_INFINITY) {
    *result = reduce_one<reduction::MaxNorm>("VecNorm", 0, x).at[0];
    reduce_ranks<scope>(x, result, 1, MPIU_REAL, MPIU_MAX);
  } else if (type == NORM_2 || type == NORM_FROBENIUS) {
    *result = reduce_one<reduction::SumOfSquares>("VecNorm", 2, x).at[0];
    reduce_ranks<scope>(x, result, 1, MPIU_REAL, MPIU_SUM);
    *result = std::sqrt(*result);
  } else {
    const bool both = type == NORM_1_AND_2;
    auto sums = reduce_one<reduction::BothNorms>("VecNorm", both ? 3 : 1, x);
    reduce_ranks<scope>(x, sums.at, both ? 2 : 1, MPIU_REAL, MPIU_SUM);
    result[0] = sums.at[0];
    if (both) result[1] = std::sqrt(sums.at[1]);
  }
}

/// VecSum() adds the ranks itself.
void sum(Vec x, PetscScalar* result) { *result = to_petsc(reduce_one<reduction::Sum>("VecSum", 1, x).at[0]); }

template <Scope scope>
void largest_ratio(Vec x, Vec y, PetscReal* result) {
  *result = reduce_two<reduction::MaxRatio>("VecMaxPointwiseDivide", 1, x, y).at[0];
  reduce_ranks<scope>(x, result, 1, MPIU_REAL, MPIU_MAX);
}

template <Scope scope, bool largest>
void extreme(Vec x, PetscInt* index, PetscReal* value) {
  constexpr Real sign = largest ? 1 : -1;
  const auto best = reduce_one<reduction::Extreme<largest>>(largest ? "VecMax" : "VecMin", 0, x).at[0];
  struct {
    PetscReal value;
    PetscInt index;
  } found{best.index >= 0 ? sign * static_cast<Real>(best.value) : -sign * PETSC_MAX_REAL,
          static_cast<PetscInt>(best.index)};
  if (index) {
    found.index += x->map->rstart;
    reduce_ranks<scope>(x, &found, 1, MPIU_REAL_INT, largest ? MPIU_MAXLOC : MPIU_MINLOC);
    *index = found.index;
  } else {
    reduce_ranks<scope>(x, &found.value, 1, MPIU_REAL, largest ? MPIU_MAX : MPIU_MIN);
  }
  *value = found.value;
}

template <Scope scope>
void set_collective_ops(_VecOps& ops) {
  ops.dot = entry<dot<scope>>;
  ops.tdot = entry<tdot<scope>>;
  ops.mdot = entry<mdot<scope>>;
  ops.mtdot = entry<mtdot<scope>>;
  ops.dotnorm2 = entry<dot_and_norm<scope>>;
  ops.norm = entry<norm<scope>>;
  ops.max = entry<extreme<scope, true>>;
  ops.min = entry<extreme<scope, false>>;
  ops.maxpointwisedivide = entry<largest_ratio<scope>>;
}

}  // namespace

void set_reduction_ops(_VecOps& ops, bool parallel) {
  (parallel ? set_collective_ops<Scope::global> : set_collective_ops<Scope::local>)(ops);
  ops.dot_local = entry<dot<Scope::local>>;
  ops.tdot_local = entry<tdot<Scope::local>>;
  ops.mdot_local = entry<mdot<Scope::local>>;
  ops.mtdot_local = entry<mtdot<Scope::local>>;
  ops.norm_local = entry<norm<Scope::local>>;
  ops.sum = entry<sum>;
}

}  // namespace cudamanaged
