#pragma once

#include "kernels/sweep/elimination.hpp"
#include "kernels/sweep/scaled_sweeps.hpp"
#include "kernels/sweep/square_pattern.hpp"
#include "kernels/sweep/sweeps.hpp"

namespace cudamanaged {

/// The LU factors of a permuted matrix, complete or not, and the solves with them.
///
/// If the pattern has full blocks, as with several unknowns at each node of a mesh, a plain solve takes a node's rows
/// together. That gives the same result by a shorter chain of levels.
class DeviceLu {
 public:
  /// Row i of the pattern is row `rows[i]` of the matrix, and so for the columns. Empty orders are the identity.
  DeviceLu(DevicePtr device, Mailbox& mailbox, SquarePattern pattern, Order rows, Order columns);

  const LuArrays& arrays() const { return lu_; }
  /// Null for a small and full pattern, which has kernels of its own.
  const Sweeps* sweeps() const { return by_nodes_ ? &by_nodes_->sweeps() : sweeps_ ? &*sweeps_ : nullptr; }

  /// Factors the matrix with these values, and with `shift` added to the permuted diagonal.
  void factor(Mailbox& mailbox, const Scalar* matrix_values, std::size_t matrix_entries, Real shift,
              const PivotBoost& boost);
  /// Comes between factor() and the solves of this kind.
  void prepare(bool transposed);
  void prepare_halves() { fill_sweeps(false); }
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

  bool is_dense() const { return dense_middle_.size() > 0; }
  void fill_sweeps(bool transposed);

  DevicePtr device_;
  SquarePattern pattern_;
  Order rows_, columns_, by_level_;
  Array<Scalar> values_, dense_middle_;
  LuArrays lu_;
  std::optional<Sweeps> sweeps_;
  std::int32_t node_rows_ = 1;
  std::optional<ScaledSweeps> by_nodes_;
  std::optional<Transposed> transposed_;
  std::array<bool, 2> is_prepared_{};  ///< Plain, and transposed.
};

}  // namespace cudamanaged
