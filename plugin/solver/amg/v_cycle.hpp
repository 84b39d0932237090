#pragma once

#include "kernels/amg/hierarchy.hpp"
#include "solver/operator.hpp"
#include "solver/settings.hpp"

namespace cudamanaged {

std::vector<PolynomialStep> smoothing_steps(Real largest_eigenvalue, int degree);
/// One V-cycle from a guess of zero. The hierarchy must outlive the result.
OperatorPtr v_cycle_of(const Engine& engine, Hierarchy& hierarchy, bool transposed);

}  // namespace cudamanaged
