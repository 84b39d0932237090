// Whether a solve pays on the GPU. It is judged by sizes alone, never by a clock, so that a run repeats exactly.
#pragma once

#include "supply/described.hpp"

namespace cudamanaged {

struct Seconds {
  double on_cpu = 0, on_gpu = 0;
  double saved() const { return on_cpu - on_gpu; }
};

/// From this many rows the GPU is started while the program still assembles, if a core is free for that.
inline PetscInt64 rows_to_start_ahead(int ranks) { return 50'000 * std::max<PetscInt64>(ranks, 2); }
/// What it would add to the program to open and close a context, for a system of this size.
double seconds_to_start_gpu(const Group& group, PetscInt64 rows);

/// Rough times for a described solver, the same on all ranks.
struct Estimate {
  /// Collective.
  static Estimate of(const Described& described, const Group& group, PetscInt own_rows);

  /// What so many iterations save, less the crossing of their vectors.
  double saved_whole(double iterations) const;
  double saved_by_preconditioner(double iterations) const;
  double one_iteration_on_cpu() const { return product.on_cpu + preconditioner.on_cpu + vector_work.on_cpu; }
  /// Of a first solve.
  double likely_iterations() const;

  Seconds product, preconditioner, vector_work;
  double one_crossing = 0;  ///< Of one vector.
  double new_values = 0;    ///< To compare, send and factor all the values.
  double new_patterns = 0;  ///< To send and lay out all the patterns.
  double reordering = 0;    ///< To start cuDSS, and for its reordering. Zero if it is not needed.
  double rows = 0;
  bool has_coarse_levels = false;
  bool is_on_gpu = false;  ///< A part has been set up there.
};

}  // namespace cudamanaged
