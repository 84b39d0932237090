#pragma once

namespace cudamanaged {

/// Offers SLEPc a basis of ours. Only a plugin that was built with SLEPc's headers has this.
void register_slepc_basis();

}  // namespace cudamanaged
