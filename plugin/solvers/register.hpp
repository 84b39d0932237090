#pragma once

namespace cudamanaged {

void register_factorisations();
void register_cg();
void register_bcgs();
void register_gmres();
void register_chebyshev();

}  // namespace cudamanaged
