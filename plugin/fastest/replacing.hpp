// Decides which multigrids `fusedamg` replaces.
#pragma once

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

void replace_multigrids(Redirections& redirections);

}  // namespace cudamanaged
