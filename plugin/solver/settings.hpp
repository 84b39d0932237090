// What a description's leaves and the plugin's own set-ups both need to be told.
#pragma once

#include <tuple>

#include "kernels/core/scalar.hpp"

namespace cudamanaged {

enum class FactorKind { ilu, icc, lu, cholesky };

constexpr bool is_symmetric(FactorKind kind) { return kind == FactorKind::icc || kind == FactorKind::cholesky; }
constexpr bool is_complete(FactorKind kind) { return kind == FactorKind::lu || kind == FactorKind::cholesky; }

/// What a factorisation does about small pivots.
struct Pivoting {
  enum class Shift { none, nonzero, positive_definite, in_blocks };

  Shift shift = Shift::none;
  Real amount = 0;
  Real zero_pivot = 0;

  /// Whether a matrix that is not singular may be shifted too.
  bool shifts_diagonal() const { return shift == Shift::nonzero || shift == Shift::positive_definite; }
  auto fields() { return std::tie(shift, amount, zero_pivot); }
};

/// Sweeps of successive over-relaxation.
struct Relaxing {
  bool goes_forward = true;
  bool goes_backward = false;
  Real omega = 1;
  Real shift = 0;
  Index sweeps = 1;

  auto fields() { return std::tie(goes_forward, goes_backward, omega, shift, sweeps); }
};

/// x' = (1 - omega) older x + omega x + weight M (b - A x)
struct PolynomialStep {
  Real omega;
  Real weight;
};

}  // namespace cudamanaged
