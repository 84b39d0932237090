// Solvers that are linear operators, since they make a fixed number of steps and test nothing.
#pragma once

#include "intrusions/chebyshev_data.hpp"
#include "pc/preconditioners.hpp"

namespace cudamanaged {

/// What a solve from `in` to `out` does. Null unless the solver is `preonly` or `chebyshev`, with a recordable
/// preconditioner and nobody watching. Sets the solver up.
std::unique_ptr<Recordable> recordable_solver(KSP ksp, bool transposed, Vec in, Vec out);

/// The `max_it` steps of a Chebyshev solver that is set up, which start from what y holds unless its guess is zero.
/// Null unless its matrix, preconditioner and null space are recordable. `in` is a Vec that it could be applied to.
std::unique_ptr<Recordable> recordable_chebyshev(KSP ksp, const ChebyshevPolynomial& polynomial, bool transposed,
                                                 Vec in);

/// The polynomial of a Chebyshev solver, fused or not. Set when the solvers are registered.
inline ChebyshevPolynomial (*polynomial_of_solver)(KSP ksp) = nullptr;

}  // namespace cudamanaged
