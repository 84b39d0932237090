// Where a dense matrix of ours keeps its entries.
#pragma once

#include <petsc/private/matimpl.h>

#include <optional>

#include "exec/vec_state.hpp"
#include "kernels/dense/panel.hpp"
#include "vec/kept_pointers.hpp"

namespace cudamanaged {

/// Whether the type is PETSc's dense, or one that is made from it.
bool is_dense(Mat mat);
bool is_our_dense(Mat mat);
bool is_plain_dense(Mat mat);
/// The sequential matrix that has this rank's rows of a dense matrix. Null for a parallel one with no array yet.
Mat local_rows(Mat dense);
/// Of this rank's rows.
Shape shape_of(Mat dense);
/// Whether a dense matrix of ours can have so many entries on a rank.
inline bool fits_one_array(const Shape& shape) { return shape.extent() <= std::size_t{PETSC_INT_MAX}; }

/// The array of a rank's rows. It is a Vec's storage, so that a column is a Vec on part of it.
///
/// PETSc's own pointer follows the host's copy. Some of PETSc uses that pointer unasked, so the copy is guarded, and
/// where there is only one, no work on it outlasts a call of a Mat function.
class DenseArray {
 public:
  /// For a dense matrix of ours, sequential or parallel. Takes in what PETSc has done to the sizes or the pointer.
  static DenseArray& of(Mat dense);
  /// For a sequential matrix of the parent type. An array that PETSc owns is moved, and the user's stays.
  static void attach(Mat local);
  /// Leaves the parent no array or, if it `keeps_values`, the user's or one of its own.
  static void detach(Mat local, bool keeps_values);

  /// Its entries run from the matrix's first to its last, gaps and all. An error if there is no array.
  Vec entries() const;
  bool has_array() const { return source_.view.storage != nullptr; }
  const Shape& shape() const { return shape_; }
  /// The storage from an entry on.
  View from(std::size_t row, std::size_t column) const;
  bool wants_host() const { return bound_to_host(mat_) || (has_array() && VecState::of(entries_).wants_host()); }
  bool owns_array() const { return source_.is_own; }

  /// Gives the matrix zeros of its own.
  void allocate();
  /// The user's array, of any kind of memory, or none.
  void lend(const PetscScalar* array) { take({{}, array}); }
  /// Part of another's storage, or none.
  void stand_on(View view) { take({std::move(view)}); }
  void place(const PetscScalar* array);
  void reset();
  /// The array is freed with the matrix.
  void replace(PetscScalar* array, void (*free)(void*));

  /// Counts a use on the host, and makes the array ready for it. A write needs close().
  PetscScalar* open(Access access, const char* name);
  void close();
  /// Waits for the work that other code has queued, if the host could otherwise race with it.
  void settle() const;
  /// From now on the array's home is the host, as that of a factor must be.
  void stay_on_host() { hold_.emplace(source_.view.storage); }

  /// An error while a column or a submatrix is out.
  void require_whole() const;
  void require_no_part_out() const;
  bool has_column_out = false;
  bool has_part_out = false;
  OwnedMat part;  ///< From MatDenseGetSubMatrix().

 private:
  struct Source {
    View view;
    const PetscScalar* lent = nullptr;  ///< If given, the view is borrowed again whenever the extent changes.
    bool is_own = false;
    std::shared_ptr<void> given = {};  ///< From replace().
  };

  void take(Source source);
  void catch_up();
  void adopt_parents_array();
  void show_to_parent();

  Mat mat_ = nullptr;
  Shape shape_{};
  Source source_;
  std::optional<Source> unplaced_;
  OwnedVec entries_;
  PetscScalar* shown_ = nullptr;
  std::optional<HostHold> hold_;
};

/// While it lives, PETSc may use the array on the host with no accessor. Does nothing to a matrix of another type.
class DenseOnHost {
 public:
  DenseOnHost(Mat mat, Access access, const char* name);
  ~DenseOnHost();
  DenseOnHost(const DenseOnHost&) = delete;
  DenseOnHost& operator=(const DenseOnHost&) = delete;

 private:
  OwnedVec written_;
};

/// A Vec with the layout of a dense matrix's or a basis's columns, and no array. Collective.
OwnedVec create_column_vec(MPI_Comm comm, PetscLayout rows);
inline OwnedVec create_column_vec(Mat dense) { return create_column_vec(comm_of(dense), dense->rmap); }
/// Stands such a Vec on a column, or on none.
void show_column(Vec vec, View column);

}  // namespace cudamanaged
