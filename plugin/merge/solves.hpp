#pragma once

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// Under the switch, lets a leader solve for the ranks that share its GPU. On one rank, that serves the matrices that
/// the switch has left on the host.
void merge_solves(Redirections& redirections);

}  // namespace cudamanaged
