// VecErrorWeightedNorms(), which adaptive time steppers call at every step.
#include <array>
#include <cmath>

#include "exec/operation.hpp"
#include "kernels/vector/weighted_errors.hpp"
#include "vec/ops.hpp"

namespace cudamanaged {
namespace {

void weighted_norms(Vec u, Vec y, Vec error, NormType type, PetscReal absolute, Vec absolute_by_entry,
                    PetscReal relative, Vec relative_by_entry, PetscReal ignored_below, PetscReal* norm,
                    PetscInt* count, PetscReal* absolute_norm, PetscInt* absolute_count, PetscReal* relative_norm,
                    PetscInt* relative_count) {
  constexpr const char* name = "VecErrorWeightedNorms";
  constexpr int kinds = WeightedErrors::tolerances;
  for (Vec each : {y, error, absolute_by_entry, relative_by_entry}) {
    require(!each || each->map->n == u->map->n, Failure::wrong_size, name, ": the Vecs' local lengths differ");
  }
  Operation operation(name, {reads(u), reads(y), reads(error), reads(absolute_by_entry), reads(relative_by_entry)});
  const WeightedErrors errors{static_cast<std::size_t>(u->map->n),
                              operation.array(0),
                              operation.array(1),
                              operation.array(2),
                              operation.array(3),
                              operation.array(4),
                              absolute,
                              relative,
                              ignored_below};
  auto sums = operation.reduce(SumWeightedErrors{errors, {}});
  Reduced<LargestWeightedErrors> largest{};
  if (type == NORM_INFINITY) largest = operation.reduce(LargestWeightedErrors{errors, {}});
  operation.finish(0);

  call_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.at, 2 * kinds, MPI_DOUBLE, MPI_SUM, comm_of(u)));
  if (type == NORM_INFINITY) call_mpi(MPI_Allreduce(MPI_IN_PLACE, largest.at, kinds, MPI_DOUBLE, MPI_MAX, comm_of(u)));
  const std::array norms{norm, absolute_norm, relative_norm};
  const std::array counts{count, absolute_count, relative_count};
  for (int k = 0; k < kinds; ++k) {
    *norms[k] = static_cast<PetscReal>(type == NORM_INFINITY ? largest.at[k] : std::sqrt(sums.at[k]));
    *counts[k] = static_cast<PetscInt>(sums.at[kinds + k]);
  }
}

}  // namespace

void set_error_norm_op(_VecOps& ops) { ops.errorwnorm = entry<weighted_norms>; }

}  // namespace cudamanaged
