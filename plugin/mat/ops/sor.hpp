#pragma once

#include "mat/storage/relaxation.hpp"
#include "petsc/marked_scope.hpp"

namespace cudamanaged {

/// While it lives, MatSOR() takes the rows colour by colour. PETSc's PCSOR makes the call, and has no argument for
/// this.
using SorByColours = MarkedScope<struct SorByColoursTag>;

/// MatSOR() of a sequential matrix of ours, from a guess of zero. Null unless that can run on the device.
Prepare prepared_sor(Mat mat, const SorSettings& settings);

}  // namespace cudamanaged
