#pragma once

#include <petscksp.h>

#include <vector>

#include "harness.hpp"

namespace bench {

struct HostMatrix {
  std::vector<PetscInt> row_start{0};
  std::vector<PetscInt> column;
  std::vector<PetscScalar> value;
  std::vector<PetscReal> coordinates;  ///< If given, each node has three rows and three of these.

  PetscInt rows() const { return static_cast<PetscInt>(row_start.size()) - 1; }
  /// A copy with the given type. One of ours on these arrays would send their values to the GPU in every call.
  OwnedMat as(const char* type);
};

/// Assembled from values in device memory.
struct CooMatrix {
  /// If not in CSR order, each row is listed backwards.
  CooMatrix(const HostMatrix& matrix, const char* type, bool in_csr_order = false, PetscInt block_size = 1);
  void refill() const { call(MatSetValuesCOO(mat, values.data, INSERT_VALUES)); }

  Field values;
  OwnedMat mat;
  double preallocation_time = 0;  ///< With the first fill.
};

/// Symmetric positive definite, with variable coefficients, on an n^3 grid. `points` is 7 or 27.
HostMatrix stencil(int n, int points);
/// The same with five points, on `lines` lines of n.
HostMatrix plane(int n, int lines);
/// Like a tetrahedral mesh after bandwidth reduction: about 15 entries a row, and no two rows alike.
HostMatrix unstructured(int n);
/// The 7-point matrix with eight rows that each couple a quarter of the unknowns.
HostMatrix with_long_rows(int n);
/// Three unknowns at each node of the 27-point stencil.
HostMatrix elasticity(int n);
/// The 7-point matrix with a time term, and `block` unknowns at each node that are coupled to all of their neighbours'.
HostMatrix coupled(int n, int block);
/// Row lengths follow a power law, and columns are anywhere.
HostMatrix scale_free(int rows);

/// Runs for exactly as many iterations as solve() is given.
struct Solver {
  Solver(Mat matrix, const char* method, const char* preconditioner_type = PCJACOBI);
  void solve(Vec b, Vec x, int iterations) const;
  OwnedKSP ksp;
};

}  // namespace bench
