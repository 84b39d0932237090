#pragma once

#include "exec/binding.hpp"
#include "kernels/sweep/scaled_sweeps.hpp"
#include "mat/storage/seq_matrix.hpp"
#include "solver/settings.hpp"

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
  /// With inodes, `aij` ignores the local iterations.
  Relaxing relaxing(bool has_inodes = false) const {
    return {goes_forward(), goes_backward(), omega, shift, has_inodes ? its : its * local_its};
  }
};

/// A sequential matrix's triangles as SOR's sweeps take them. The matrix keeps it while its pattern lasts.
///
/// As `aij` does, it relaxes each inode as a block if omega is 1 and there is no shift. As `baij` does, it
/// relaxes each block as a whole, and only with those settings.
class Relaxation {
 public:
  /// Up to date with the matrix's values. Null if the matrix is empty or not square, or if a diagonal entry is missing
  /// or cannot be inverted. PETSc's own SOR then says what is wrong.
  static std::shared_ptr<Relaxation> of(SeqMatrix& matrix, const SorSettings& settings);

  const ScaledSweeps& sweeps() const { return sweeps_.value(); }
  const void* make_room(int columns) { return sweeps_.value().make_room(columns); }
  /// Room for a Vec, which the sweeps leave alone.
  Scalar* scratch() { return scratch_.on(context().device, Side::device, rows().rows); }
  /// Null unless the matrix has been laid out.
  const SquareRows* laid_out() const { return sweeps_ ? &sweeps_->rows() : nullptr; }
  /// Requires the rows' own order.
  const SquareRows& rows() const { return sweeps_.value().rows(); }
  bool has_inodes() const { return has_inodes_; }
  /// Differs between any two that a graph could have recorded.
  std::uintptr_t serial_number() const { return serial_number_; }

 private:
  Relaxation(SeqMatrix& matrix, bool by_colours, bool by_inodes);

  std::optional<ScaledSweeps> sweeps_;
  bool has_inodes_;
  Scratch<Scalar> scratch_;
  std::optional<std::tuple<std::uint64_t, Real, Real>> filled_for_;  ///< The values' version, omega and the shift.
  bool is_sound_ = false;
  std::uintptr_t serial_number_ = next_serial_number();
};

}  // namespace cudamanaged
