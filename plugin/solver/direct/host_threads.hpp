// The threads that cuDSS reorders with. Its own would follow OMP_NUM_THREADS and the binding of one rank, both of
// which an MPI job sets to one core.
#pragma once

#include <sched.h>
#include <string>

namespace cudamanaged {

/// Later reorderings run on so many of these cores.
void set_host_threads(const cpu_set_t& cores, int count);
/// The library to name to cuDSS as its threading layer.
std::string threading_layer();

}  // namespace cudamanaged
