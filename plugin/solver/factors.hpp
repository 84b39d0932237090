// Incomplete and complete factorisations (Saad, Iterative Methods for Sparse Linear Systems, 2nd ed., section 10.3).
// A symmetric one is the LU of the upper triangle and its mirror image: the same operator as U^T D U.
#pragma once

#include "kernels/sweep/lu.hpp"
#include "solver/operator.hpp"
#include "solver/settings.hpp"

namespace cudamanaged {

/// The pattern of a matrix's factors, permuted and with its fill. For a matrix of blocks it is that of the blocks.
struct FactorPattern {
  /// Nothing for a matrix that is empty, is not square or lacks a diagonal entry. Empty orders are the identity.
  static std::optional<FactorPattern> of(const DevicePtr& device, const DeviceCsr& matrix, bool has_blocks,
                                         FactorKind kind, Index levels, Order rows, Order columns);

  SquarePattern pattern;
  Order rows, columns;
};

class Factors {
 public:
  /// Beyond this a complete factor's long chains of rows suit the CPU better.
  static constexpr Index most_rows_if_complete = 10'000;

  struct Outcome {
    bool has_small_pivot = false;
    Real shift = 0;
    int tries = 0;
  };

  Factors(const Engine& engine, FactorPattern found, FactorKind kind);

  /// Tries the shifts of the diagonal that `aij` tries, if it may. `rows` is asked for the matrix's pattern if a shift
  /// needs it.
  Outcome factor(const Engine& engine, const std::function<DeviceRows()>& rows, const Scalar* values, std::size_t count,
                 const Pivoting& pivoting, bool may_shift);
  /// The solve, for up to so many columns. This must outlive the result.
  OperatorPtr solver(const Engine& engine, BuiltIn& built_in, bool transposed, int columns);

  DeviceLu& lu() { return lu_; }
  const DeviceLu& lu() const { return lu_; }
  std::size_t size() const { return static_cast<std::size_t>(lu_.arrays().pattern.rows); }
  std::size_t entries() const { return static_cast<std::size_t>(lu_.arrays().pattern.entries); }

 private:
  DeviceLu lu_;
  bool is_symmetric_;
  std::uint64_t serial_number_ = next_serial_number();
};

}  // namespace cudamanaged
