// Whether a solve pays on the GPU. It is judged by sizes alone, never by a clock, so that a run repeats exactly.
#pragma once

#include "supply/described.hpp"

namespace cudamanaged {

struct Seconds {
  double on_cpu = 0, on_gpu = 0;
  double saved() const { return on_cpu - on_gpu; }
};

/// Rough times for a described solver, the same on all ranks.
struct Estimate {
  /// Collective.
  static Estimate of(const Described& described, MPI_Comm comm, PetscInt own_rows);

  /// What so many iterations save, less the crossing of their vectors.
  double saved_whole(double iterations) const;
  double saved_by_preconditioner(double iterations) const;
  /// Of a first solve.
  double likely_iterations() const;

  Seconds product, preconditioner, vector_work;
  double one_crossing = 0;  ///< Of one vector.
  double new_values = 0;    ///< To compare, send and factor all the values.
  double new_patterns = 0;  ///< To send and lay out all the patterns.
  double rows = 0;
  bool has_coarse_levels = false;
};

}  // namespace cudamanaged
