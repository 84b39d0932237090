// From PETSc's solvers to a description. No other code knows how they are put together.
#pragma once

#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>
#include "reader/sources.hpp"

namespace cudamanaged {

/// Each call gives a tree that does what the object does, or one with a Host node that says why not.
///
/// With `merges` the calls are collective. So a reader visits all of an object's parts, whatever it finds on its own
/// rank.
struct Reader {
  Node matrix(Mat mat, bool transposed) const;
  Node null_space(MatNullSpace space, Mat mat) const;
  /// PCApply(), after a set-up if one is due.
  Node preconditioner(PC pc, bool transposed) const;
  /// KSPSolve(), after a set-up if one is due. Unless it `may_have_guess`, the solver must ignore what its result held.
  Node solver(KSP ksp, bool transposed, bool may_have_guess = false) const;

  /// Empty if the matrix's entries can be had, and otherwise why not.
  std::string why_not_stored(Mat mat) const;
  node::Matrix stored(Mat mat) const { return sources.matrix(mat, is_absent); }
  node::Indices indices(Hash stamp, IndexSource list) const {
    return sources.indices(stamp, std::move(list), is_absent);
  }
  /// The entries of a Vec with this layout that an index set names. If it is_split(), nothing unless they are this
  /// rank's.
  node::Indices indices(IS set, PetscLayout layout) const;
  /// Takes the listed global entries of a Vec with this layout from their devices, or adds to them.
  Node fetch(Hash stamp, const IndexSource& list, PetscLayout layout, bool returns) const;
  /// Whether an object on this communicator has rows on several devices.
  bool is_split(MPI_Comm comm) const { return group && group->is_one_of_several() && size_of(comm) > 1; }
  /// Whether the tree can reach all the rows of an object on this communicator.
  bool reaches(MPI_Comm comm) const { return merges || size_of(comm) == 1; }

  Sources& sources;
  const Group* group = nullptr;
  bool joins_blocks = true;        ///< Like blocks become one block-diagonal solver.
  bool merges = group != nullptr;  ///< Each rank reads its pieces, for a leader to join.
  bool wants_data =
      merges;  ///< The tree is to be joined, so it must not rest on what an object has set up on the device.
  bool is_absent = false;  ///< Another rank gives the data of this part.
};

template <class... Parts>
Node on_host(const Parts&... reason) {
  return node::Host{concat(reason...)};
}

inline constexpr const char* several_ranks = "there is more than one rank";

/// Whether the matrix has changed since the set-up, and the preconditioner is to stay as it was.
bool is_lagged(PC pc);

// One for each type of preconditioner, which has been set up. reader.cpp lists them.
using ReadPreconditioner = Node(const Reader& reader, PC pc, bool transposed);
ReadPreconditioner read_jacobi, read_point_blocks, read_factors, read_sor, read_fused_amg, read_block_jacobi,
    read_schwarz, read_redundant, read_field_split, read_multigrid;

/// What PCApplyRichardson() makes of so many iterations with SOR.
Node read_sor_iterations(const Reader& reader, PC sor, PetscInt iterations, bool uses_guess);
/// The iterations of a Chebyshev solver of the first kind that is set up, on the given matrix.
Node read_chebyshev(const Reader& reader, KSP ksp, bool transposed, Node matrix);

}  // namespace cudamanaged
