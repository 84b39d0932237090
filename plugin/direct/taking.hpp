// Decides which complete factorisations the plugin takes from their packages.
#pragma once

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// Set while the preconditioner of a solve that may be merged is set up. A rank's own factors are then put off.
inline thread_local bool is_setting_up_merged_solve = false;

/// Lets the solver `cudamanaged` be named for a parallel matrix. It never becomes the default for one.
void register_parallel_factors();
void take_direct_solves(Redirections& redirections);

}  // namespace cudamanaged
