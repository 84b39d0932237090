#include "conformance/support/diffusion.hpp"

namespace conformance {
namespace {

using Cell = Diffusion::Cell;

Cell cell_at(PetscInt index, const Cell& cells) {
  return {index % cells[0], index / cells[0] % cells[1], index / cells[0] / cells[1]};
}

/// Negative outside the box.
PetscInt index_of(const Cell& cell, const Cell& cells) {
  for (const std::size_t d : {0, 1, 2}) {
    if (cell[d] < 0 || cell[d] >= cells[d]) return -1;
  }
  return cell[0] + cells[0] * (cell[1] + cells[1] * cell[2]);
}

OwnedMat empty_mat(const char* type, PetscInt nodes, PetscInt block_size) {
  OwnedMat mat;
  // Each rank has more than the one before, but the second of three or more has nothing.
  const auto before = [&](PetscInt rank) {
    const PetscInt share = rank == 2 && world_size() > 2 ? 1 : rank;
    return nodes * share * (share + 1) / (world_size() * (world_size() + 1));
  };
  const PetscInt rows = block_size * (before(world_rank() + 1) - before(world_rank()));
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE));
  call(MatSetBlockSize(mat, block_size));
  call(MatSetType(mat, type));
  call(MatSetUp(mat));
  return mat;
}

void add_row(const Diffusion& problem, Mat mat, PetscInt row) {
  const Cell cell = cell_at(row, problem.cells);
  std::vector<std::pair<PetscInt, PetscReal>> faces;
  for (const std::size_t d : {0, 1, 2}) {
    for (const PetscInt step : {-1, 1}) {
      Cell other = cell;
      other[d] += step;
      const PetscInt column = index_of(other, problem.cells);
      if (problem.cells[d] == 1 || (column < 0 && problem.walls == Diffusion::Walls::closed)) continue;
      if (column < 0 && problem.walls == Diffusion::Walls::identity_rows)
        return call(MatSetValue(mat, row, row, 1, ADD_VALUES));
      if (problem.is_sealed && column >= 0 && problem.is_sealed(cell) != problem.is_sealed(other)) continue;
      const PetscReal mean = 2 / (1 / problem.coefficient(cell) + 1 / problem.coefficient(column < 0 ? cell : other));
      faces.emplace_back(column,
                         problem.along[d] * mean + (step < 0 ? problem.wind / static_cast<PetscReal>(d + 1) : 0));
    }
  }
  if (faces.empty()) faces.emplace_back(-1, 1);
  for (const auto& [column, weight] : faces) {
    call(MatSetValue(mat, row, column, -weight, ADD_VALUES));
    call(MatSetValue(mat, row, row, weight, ADD_VALUES));
  }
}

}  // namespace

OwnedMat Diffusion::make(const char* type) const {
  OwnedMat mat = empty_mat(type, cells[0] * cells[1] * cells[2], 1);
  PetscInt first = 0;
  PetscInt end = 0;
  call(MatGetOwnershipRange(mat, &first, &end));
  for (PetscInt row = first; row < end; ++row) add_row(*this, mat, row);
  assemble(mat);
  if (walls != Walls::closed) return mat;
  Owned<MatNullSpace, MatNullSpaceDestroy> constants;
  call(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  call(MatSetNullSpace(mat, constants));
  return mat;
}

OwnedMat make_truss(PetscInt side, bool with_rigid_motions) {
  const Cell nodes{4 * side, side, side};
  OwnedMat mat = empty_mat(MATAIJCUDAMANAGED, nodes[0] * side * side, 3);
  PetscInt first = 0;
  PetscInt end = 0;
  call(MatGetOwnershipRange(mat, &first, &end));
  Values places;
  for (PetscInt node = first / 3; node < end / 3; ++node) {
    const Cell at = cell_at(node, nodes);
    for (const PetscInt coordinate : at) places.emplace_back(static_cast<PetscReal>(coordinate));
    for (PetscInt k = 0; k < 27; ++k) {
      const Cell bar{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      const PetscInt other = index_of({at[0] + bar[0], at[1] + bar[1], at[2] + bar[2]}, nodes);
      if (other == node || (other < 0 && at[0] + bar[0] >= 0)) continue;
      std::array<PetscScalar, 9> block{};
      for (std::size_t e = 0; e < block.size(); ++e) block[e] = static_cast<PetscReal>(bar[e / 3] * bar[e % 3]);
      call(MatSetValuesBlocked(mat, 1, &node, 1, &node, block.data(), ADD_VALUES));
      for (PetscScalar& value : block) value = -value;
      if (other >= 0) call(MatSetValuesBlocked(mat, 1, &node, 1, &other, block.data(), ADD_VALUES));
    }
  }
  assemble(mat);
  if (!with_rigid_motions) return mat;
  const OwnedVec coordinates = vecs_for(mat).first;
  assign(coordinates, places);
  Owned<MatNullSpace, MatNullSpaceDestroy> motions;
  call(MatNullSpaceCreateRigidBody(coordinates, motions.out()));
  call(MatSetNearNullSpace(mat, motions));
  return mat;
}

}  // namespace conformance
