#pragma once

#include "conformance/support/solving.hpp"

#include <array>

namespace conformance {

/// Finite volumes on a box of cells, with the rows split unevenly among the ranks.
struct Diffusion {
  using Cell = std::array<PetscInt, 3>;

  Cell cells;
  std::function<PetscReal(const Cell&)> coefficient = [](const Cell&) { return 1; };
  std::array<PetscReal, 3> along = {1, 1, 1};
  PetscReal wind = 0;  ///< Upwind convection, in units of the diffusion.
  enum class Walls { fixed, closed, identity_rows } walls = Walls::fixed;
  std::function<bool(const Cell&)> is_sealed = nullptr;  ///< Nothing flows between these cells and the rest.

  /// With closed walls the matrix has the constants as its null space.
  OwnedMat make(const char* type = MATAIJCUDAMANAGED) const;
};

/// A cube of nodes, each tied to its neighbours by bars and held at one face, with a block size of 3.
OwnedMat make_truss(PetscInt side, bool with_rigid_motions);

}  // namespace conformance
