#pragma once

namespace cudamanaged {

void register_factorisations();

}  // namespace cudamanaged
