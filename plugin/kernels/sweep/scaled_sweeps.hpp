#pragma once

#include <optional>
#include <vector>

#include "kernels/core/signal.hpp"
#include "kernels/sparse/scalar_rows.hpp"
#include "kernels/sweep/square_pattern.hpp"
#include "kernels/sweep/sweeps.hpp"

namespace cudamanaged {

std::vector<InNode> equal_nodes(std::int32_t rows, std::int32_t node_rows);

/// Sweeps with D + L and D + U, where D is the diagonal of a matrix or, given nodes, their diagonal blocks. That is
/// SOR, and also the solve with block factors.
class ScaledSweeps {
 public:
  /// The orders are those that Sweeps takes. No nodes means single rows.
  ScaledSweeps(DevicePtr device, SquarePattern pattern, Order rows, const Order& columns,
               const std::vector<InNode>& nodes);
  /// The same for a pattern of square blocks, with orders of blocks. Its values are found as expand() says.
  static ScaledSweeps of_blocks(const DevicePtr& device, const ValueRows& pattern, const std::int32_t* block_index,
                                bool transposes, const Order& rows, const Order& columns);

  void allow_inverses() { sweeps_.allow_inverses(); }
  /// Returns false if D has no inverse, or a node of one row is below `smallest`. With nodes, omega is 1 and there is
  /// no shift. Waits for the queue.
  bool take_values(Mailbox& mailbox, const Scalar* values, std::size_t count, Real smallest = 0, Real omega = 1,
                   Real shift = 0);
  /// Comes before solve_both() with several columns. Returns what that builds into its launches.
  const void* make_room(int columns) { return sweeps_.make_room(columns); }

  // These only launch. With several columns, x is apart from y and nothing is added.
  void solve(Half half, Gate* gate, const Scalar* b, Scalar* x, bool adds) const;
  /// y = weight (D + U)^-1 D (D + L)^-1 x
  void solve_both(Columns columns, Real weight, bool adds) const;

  bool has_nodes() const { return nodes_.size() > 0; }
  const SquareRows& rows() const { return rows_; }
  const Sweeps& sweeps() const { return sweeps_; }

 private:
  /// Multiplies by the nodes' inverses, and returns y.
  const Scalar* scale(Gate* gate, const Scalar* b, Scalar* y) const;

  DevicePtr device_;
  SquarePattern pattern_;
  Order places_;
  Array<InNode> nodes_;
  SquareRows rows_;
  Sweeps sweeps_;
  int node_rows_ = 0;
  Array<Scalar> inverses_, scaled_b_;
};

}  // namespace cudamanaged
