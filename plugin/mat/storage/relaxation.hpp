#pragma once

#include "exec/recordable.hpp"
#include "kernels/sweep/square_pattern.hpp"
#include "kernels/sweep/sweeps.hpp"
#include "mat/storage/seq_matrix.hpp"

namespace cudamanaged {

/// The arguments of MatSOR().
struct SorSettings {
  PetscReal omega = 1;
  MatSORType type = SOR_FORWARD_SWEEP;
  PetscReal shift = 0;
  PetscInt its = 1;
  PetscInt local_its = 1;
  bool by_colours = false;

  bool has(int flags) const { return (type & flags) != 0; }
  bool goes_forward() const { return has(SOR_FORWARD_SWEEP | SOR_LOCAL_FORWARD_SWEEP); }
  bool goes_backward() const { return has(SOR_BACKWARD_SWEEP | SOR_LOCAL_BACKWARD_SWEEP); }
};

/// A sequential matrix's triangles as SOR's sweeps take them. The matrix keeps it while its pattern lasts.
///
/// As `aij` does, it relaxes each inode as a block if omega is 1 and there is no shift.
class Relaxation {
 public:
  /// Up to date with the matrix's values. Null if the matrix is empty or not square, or if a diagonal entry is missing
  /// or cannot be inverted. PETSc's own SOR then says what is wrong.
  static std::shared_ptr<Relaxation> of(SeqMatrix& matrix, const SorSettings& settings);

  /// x = M b, or x += M b, where M is one sweep from a guess of zero. It only launches.
  void sweep(const SorSettings& settings, Gate* gate, const Scalar* b, Scalar* x, bool adds) const;
  /// Room for a Vec, which sweep() leaves alone.
  Scalar* scratch() { return scratch_.on(context().device, Side::device, rows_.rows); }
  /// Whether rows are relaxed in blocks.
  bool has_nodes() const { return nodes_.size() > 0; }
  /// Requires the rows' own order.
  const SquareRows& rows() const { return rows_; }
  /// Differs between any two that a graph could have recorded.
  std::uintptr_t serial_number() const { return serial_number_; }

 private:
  Relaxation(SeqMatrix& matrix, bool by_colours, bool by_nodes);
  void mark_nodes(Mat mat);
  /// Returns whether every diagonal block could be inverted.
  bool take_values(SeqMatrix& matrix, Real omega, Real shift);

  std::optional<SquarePattern> pattern_;
  SquareRows rows_{};
  std::optional<Sweeps> sweeps_;
  Array<InNode> nodes_;
  int node_rows_ = 0;
  Array<Scalar> node_inverses_, scaled_b_;
  Scratch<Scalar> scratch_;
  std::optional<std::tuple<std::uint64_t, Real, Real>> filled_for_;  ///< The values' version, omega and the shift.
  bool is_sound_ = false;
  std::uintptr_t serial_number_ = next_serial_number();
};

}  // namespace cudamanaged
