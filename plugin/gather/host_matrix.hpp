#pragma once

#include <petscmat.h>
#include "gather/outlet.hpp"
#include "kernels/sparse/scalar_rows.hpp"
#include "petsc/handles.hpp"
#include "solver/description.hpp"

namespace cudamanaged {

/// This rank's rows of one of PETSc's own AIJ, BAIJ, SBAIJ or MAIJ matrices, as single rows with sorted columns.
class HostMatrix {
 public:
  /// Whether the matrix has one of those types. It must also be assembled.
  static bool takes(Mat mat);
  /// The sequential matrices that hold the values. The second may be null.
  static std::array<Mat, 2> parts_of(Mat mat);
  /// The first part of a parallel matrix if it has the same rows and columns of the whole, and otherwise null.
  static Mat own_square_block(Mat mat);
  /// A hash of a part's values. PETSc's object state would miss a write through a pointer.
  static Hash checksum(Mat part);

  /// With `numbers_ghosts`, the columns count the rank's own and then ghosts(). Otherwise they are the global ones.
  explicit HostMatrix(Mat mat, bool numbers_ghosts = false);

  std::size_t rows() const { return static_cast<std::size_t>(own_.pattern.rows()) * components_; }
  std::size_t entries() const;
  std::size_t columns() const { return columns_; }
  /// Whether the columns are those of a matrix that other ranks have rows of too.
  bool has_global_columns() const { return has_global_columns_; }
  /// The global columns of other ranks that the rows have.
  std::vector<PetscInt> ghosts() const;
  /// A hash of the pattern of these rows.
  Hash pattern_checksum() const;
  /// Whether only the upper triangle is stored.
  bool is_upper() const { return is_upper_; }

  /// The end of each row, where the first starts at `start`.
  void send_row_ends(Outlet<std::int32_t>& outlet, std::size_t start) const;
  /// The columns, with `shift` added.
  void send_columns(Outlet<std::int32_t>& outlet, std::size_t shift) const;
  void send_values(Outlet<Scalar>& outlet) const;

 private:
  struct Part {
    HostRows pattern{};
    const Scalar* values = nullptr;
  };

  static Part read_part(Mat part);
  /// Calls `visit` with each entry's column and the address of its value.
  template <class Visit>
  void for_each_entry(const Visit& visit) const;

  Part own_, others_;
  const PetscInt* ghosts_ = nullptr;
  PetscInt first_column_ = 0;
  PetscInt components_ = 1;
  std::size_t columns_ = 0;
  bool is_upper_ = false, has_global_columns_ = false, local_ghosts_ = false;
};

}  // namespace cudamanaged
