// What kind of sparse matrix a Mat is.
#pragma once

#include <array>

#include <type_traits>

#include <vector>
#include "petsc/handles.hpp"

namespace cudamanaged {

enum class Distribution { sequential, parallel };
/// The types that our sparse matrices are made from.
enum class Parent { seqaij, mpiaij, seqbaij, mpibaij };

constexpr bool is_parallel(Parent parent) { return parent == Parent::mpiaij || parent == Parent::mpibaij; }
constexpr bool has_blocks(Parent parent) { return parent == Parent::seqbaij || parent == Parent::mpibaij; }

/// Calls `visit` with the parent as a constant.
template <class Visit>
void for_parent(Parent parent, const Visit& visit) {
  switch (parent) {
    case Parent::seqaij: return visit(std::integral_constant<Parent, Parent::seqaij>());
    case Parent::mpiaij: return visit(std::integral_constant<Parent, Parent::mpiaij>());
    case Parent::seqbaij: return visit(std::integral_constant<Parent, Parent::seqbaij>());
    case Parent::mpibaij: return visit(std::integral_constant<Parent, Parent::mpibaij>());
  }
}

struct TypeNames {
  const char *plain, *ours;
  const char *plain_root, *our_root;  ///< With no seq or mpi.
};
const TypeNames& names_of(Parent parent);
inline const char* parent_type(Parent parent) { return names_of(parent).plain; }

/// seqaij for a matrix that comes from none of them.
Parent parent_of(Mat mat);
inline bool has_blocks(Mat mat) { return has_blocks(parent_of(mat)); }
Distribution distribution_of(Mat mat);

/// Whether the matrix is an AIJ or a BAIJ one of ours.
bool is_ours(Mat mat);
inline bool is_our_aij(Mat mat) { return is_ours(mat) && !has_blocks(mat); }
/// Whether the type is exactly one of the parents.
bool is_plain(Mat mat);
inline bool is_plain_aij(Mat mat) { return is_plain(mat) && !has_blocks(mat); }
bool is_maij(Mat mat);
/// The blocks of a nest or of a Schur complement at any depth, or else the matrix itself. None for null.
std::vector<Mat> leaves_of(Mat mat);

/// The diagonal and the off-diagonal part of a parallel matrix; null before it is preallocated. `ghosts` gets the
/// global index of each of the second part's columns, or of its columns of blocks.
std::array<Mat, 2> parts_of(Mat mat, const PetscInt** ghosts = nullptr);
/// The same for a parallel matrix, and for a sequential one itself and null.
std::array<Mat, 2> sequential_parts_of(Mat mat);

}  // namespace cudamanaged
