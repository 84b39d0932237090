// A Chebyshev solver's private data holds its eigenvalue bounds, for which PETSc has no getter.
#pragma once

#include <petscksp.h>

namespace cudamanaged {

/// What defines a polynomial of the first kind.
struct ChebyshevPolynomial {
  PetscReal scale = 0;
  PetscReal second_omega = 0;

  /// The weight of a step, from that of the one before.
  PetscReal omega_at(PetscInt step, PetscReal before) const {
    return step == 0 ? 1 : step == 1 ? second_omega : 1 / (1 - before * (1 - 1 / second_omega) / 2);
  }
};

/// For a solver of the first kind that is set up. Two steps of PETSc's own solve on 0 x = 1 show the polynomial.
ChebyshevPolynomial polynomial_of(KSP ksp);

/// What KSPChebyshevEstEigSetUseNoisy() has set.
bool estimates_with_noise(KSP ksp);

/// Exchanges the settings and estimates of two Chebyshev solvers.
void swap_chebyshev_data(KSP a, KSP b);

}  // namespace cudamanaged
