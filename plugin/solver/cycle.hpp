// One level of a multigrid cycle (Trottenberg, Oosterlee and Schueller, Multigrid, section 2.4):
//
//   x = down(b, guess);  e = coarser(R (b - A x)), once or twice;  result = up(b, x + P e)
#pragma once

#include "solver/operator.hpp"

namespace cudamanaged {

struct CycleParts {
  OperatorPtr matrix, down, up;
  Scalar* x;
  Scalar* residual;  ///< Not in use while a smoother runs.
  OperatorPtr restriction = nullptr, interpolation = nullptr,
              coarser = nullptr;  ///< Null for a level that is only smoothed.
  Scalar *coarse_b = nullptr, *coarse_x = nullptr;
  int visits = 1;
};

OperatorPtr cycle_of(CycleParts parts);

}  // namespace cudamanaged
