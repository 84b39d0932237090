// The SIMPLE iteration for the lid-driven cavity, on any Vec and Mat types.
#pragma once

#include <petscksp.h>

#include <array>

namespace cavity {

/// The velocity's and the right-hand side's three components follow each other.
enum Name {
  velocity,
  free_velocity = 3,
  pressure = 6,
  flux_pressure,
  diagonal,
  right_side,
  correction = 12,
  field_count
};

struct Simple {
  PetscInt n = 32;
  PetscInt nz = 32;
  PetscInt first_y = 0, end_y = 0;
  PetscReal reynolds = 100;
  PetscBool host_assembly = PETSC_FALSE;  ///< MatSetValues() in place of MatSetValuesCOO().
  std::array<Vec, field_count> fields{}, halos{};
  VecScatter to_halo = nullptr;
  Vec coefficients = nullptr;
  Mat momentum = nullptr, continuity = nullptr;
  Mat velocities = nullptr, right_sides = nullptr;  ///< With our Vecs, the components are these matrices' columns.
  KSP momentum_solver = nullptr, pressure_solver = nullptr;
};

/// Reads the options.
PetscErrorCode set_up(Simple* simple);
/// `imbalance` is the mean net flow out of a cell before the pressure correction.
PetscErrorCode iterate(Simple* simple, PetscReal* imbalance);
PetscErrorCode tear_down(Simple* simple);

}  // namespace cavity
