// Chebyshev's and Richardson's iterations (Saad, Iterative Methods for Sparse Linear Systems, 2nd ed., section 12.3):
//
//   x[k + 1] = (1 - omega[k]) x[k - 1] + omega[k] x[k] + weight[k] M (b - A x[k])
//
// With a diagonal M a step is one kernel, which moves the matrix and 5 words a row.
#pragma once

#include "solver/operator.hpp"
#include "solver/settings.hpp"

namespace cudamanaged {

struct PolynomialParts {
  OperatorPtr matrix, preconditioner;
  std::vector<PolynomialStep> steps;
  Scalar* spare;                 ///< For every second iterate.
  Scalar* residual = nullptr;    ///< Needed unless M is diagonal and the matrix blends in passing.
  Scalar* correction = nullptr;  ///< Needed unless M is diagonal.
  bool uses_guess = true;
  const BlendWeights* stored_weights = nullptr;  ///< If given, the steps' weights in the device's memory.
  const Real* scales = nullptr;                  ///< If given, they multiply the result, as in a Blend.
  bool with_signs = false;
};

OperatorPtr polynomial_of(PolynomialParts parts);

}  // namespace cudamanaged
