#pragma once

#include "mat/storage/relaxation.hpp"
#include "petsc/marked_scope.hpp"

namespace cudamanaged {

/// While it lives, MatSOR() takes the rows colour by colour.
using SorByColours = MarkedScope<struct SorByColoursTag>;

/// MatSOR() from a guess of zero. Null unless the matrix is a sequential one of ours that can be relaxed on the device.
std::unique_ptr<Recordable> recordable_sor(Mat mat, const SorSettings& settings);

}  // namespace cudamanaged
