#pragma once

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// Keeps the plugin's handler of SIGSEGV in front of any that PETSc, the program or a runtime installs later.
void redirect_signal_handlers(Redirections& redirections);

}  // namespace cudamanaged
