#pragma once

#include "kernels/core/scalar.hpp"

namespace conformance {

/// A type of matrix value that is smaller than the vectors' Scalar, where this PETSc allows one.
using NarrowValue =
    std::conditional_t<std::is_same_v<cudamanaged::Scalar, cudamanaged::Real>, float, cudamanaged::Real>;

}  // namespace conformance
