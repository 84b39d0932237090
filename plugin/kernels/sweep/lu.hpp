#pragma once

#include "kernels/sweep/elimination.hpp"
#include "kernels/sweep/square_pattern.hpp"
#include "kernels/sweep/sweeps.hpp"

namespace cudamanaged {

/// The LU factors of a permuted matrix, complete or not, and the solves with them.
class DeviceLu {
 public:
  /// Row i of the pattern is row `rows[i]` of the matrix, and so for the columns. Empty orders are the identity.
  DeviceLu(DevicePtr device, SquarePattern pattern, Order rows, Order columns);

  const LuArrays& arrays() const { return lu_; }
  /// Null for a small and full pattern, which has kernels of its own.
  const Sweeps* sweeps() const { return sweeps_ ? &*sweeps_ : nullptr; }

  /// Factors the matrix with these values, and with `shift` added to the permuted diagonal.
  void factor(Mailbox& mailbox, const Scalar* matrix_values, std::size_t matrix_entries, Real shift,
              const PivotBoost& boost);
  /// Comes between factor() and the solves of this kind.
  void prepare(bool transposed);
  /// Comes between that and solves with several columns. Returns what those build into their launches.
  const void* make_room(bool transposed, int columns);

  // These only launch, and x may be b.
  void solve(bool transposed, const Columns& columns) const;
  /// The result of L's solve, and the right-hand side of U's, are in the pattern's own order.
  void solve_half(Half half, const Scalar* b, Scalar* x) const;

 private:
  struct Transposed {
    Transposed(const DevicePtr& device, const DeviceLu& plain)
        : pattern(plain.pattern_.transposed(device)), sweeps(device, pattern.rows(), plain.columns_, plain.rows_) {}

    SquarePattern pattern;
    Sweeps sweeps;
  };

  DevicePtr device_;
  SquarePattern pattern_;
  Order rows_, columns_, by_level_;
  Array<Scalar> values_, dense_middle_;
  LuArrays lu_;
  std::optional<Sweeps> sweeps_;
  std::optional<Transposed> transposed_;
  std::array<bool, 2> is_prepared_{};  ///< Plain, and transposed.
};

}  // namespace cudamanaged
