// The eigenvalues that CG estimates, for a KSP whose solve has run elsewhere.
#pragma once

#include <petscksp.h>
#include <vector>

namespace cudamanaged {

/// In rising order.
std::vector<PetscReal> spectrum_of(KSP cg);
/// KSPComputeEigenvalues() and KSPComputeExtremeSingularValues() give these, until forget_spectrum().
void give_spectrum(KSP cg, std::vector<PetscReal> eigenvalues);
void forget_spectrum(KSP ksp);

}  // namespace cudamanaged
