// The discretisation of the lid-driven cavity: finite volumes on cubic cells, all unknowns at the centres, central
// differences by deferred correction, and Rhie-Chow face velocities. Equations are divided by the area of a face.
#pragma once

#include <petscsys.h>

namespace cavity {

/// A rank's slab of the grid. Cells are numbered along x, then z, then y; the lid is at the top of y and moves along x.
struct Slab {
  PetscInt n;   ///< Cells along x and y.
  PetscInt nz;  ///< 1 in two dimensions.
  PetscInt first_y, end_y;

  static constexpr int points = 7;
  static constexpr int centre = 3;  ///< The stencil is in the order of the columns: -y, -z, -x, centre, +x, +z, +y.

  __host__ __device__ PetscInt plane() const { return n * nz; }
  __host__ __device__ PetscInt cells() const { return plane() * (end_y - first_y); }
  __host__ __device__ static int side(int point) { return point < centre ? -1 : 1; }
  /// 0, 1 and 2 for x, y and z.
  __host__ __device__ static int axis(int point) { return point % 6 == 0 ? 1 : point % 2 == 0 ? 0 : 2; }
  __host__ __device__ PetscInt neighbour(PetscInt cell, int point) const {
    return cell + side(point) * (axis(point) == 0 ? 1 : axis(point) == 1 ? plane() : n);
  }
  __host__ __device__ bool at_wall(PetscInt cell, int point) const {
    const PetscInt along = axis(point) == 0 ? cell % n : axis(point) == 1 ? first_y + cell / plane() : cell / n % nz;
    return along == (side(point) < 0 ? 0 : (axis(point) == 2 ? nz : n) - 1);
  }
  __host__ __device__ bool has_face(int point) const { return point != centre && (nz > 1 || axis(point) != 2); }
};

/// A rank's values, and those in the planes below and above its slab.
struct Field {
  PetscReal* own;
  PetscReal* halo;
};

/// The arrays. What the kernels do to each cell follows.
struct Flow {
  Slab slab;
  PetscReal diffusion;  ///< Viscosity over the size of a cell.
  PetscReal velocity_relaxation, pressure_relaxation;
  Field velocity[3];
  Field free_velocity[3];  ///< Without the pressure gradient.
  Field pressure;
  Field flux_pressure;  ///< Not relaxed: the one that makes the face velocities conserve mass.
  Field diagonal;       ///< Of the relaxed momentum matrix.
  Field right_side[3];
  Field correction;
  PetscReal* coefficients;

  __host__ __device__ PetscReal at(const Field& field, PetscInt cell) const {
    if (cell < 0) return field.halo[cell + slab.plane()];
    return cell < slab.cells() ? field.own[cell] : field.halo[cell - slab.cells() + slab.plane()];
  }
  __host__ __device__ PetscReal mobility(PetscInt cell, PetscInt other) const {
    return (1 / diagonal.own[cell] + 1 / at(diagonal, other)) / 2;
  }
  __host__ __device__ PetscReal outflow(PetscInt cell, int point, const Field& p) const {
    const PetscInt other = slab.neighbour(cell, point);
    const Field& normal = free_velocity[Slab::axis(point)];
    return Slab::side(point) * (normal.own[cell] + at(normal, other)) / 2 -
           mobility(cell, other) * (at(p, other) - p.own[cell]);
  }
  /// Across the cell, along each axis.
  __host__ __device__ void pressure_rise(PetscInt cell, const Field& p, PetscReal rise[3]) const {
    rise[0] = rise[1] = rise[2] = 0;
    for (int point = 0; point < Slab::points; ++point) {
      if (!slab.has_face(point) || slab.at_wall(cell, point)) continue;
      rise[Slab::axis(point)] += Slab::side(point) * (at(p, slab.neighbour(cell, point)) - p.own[cell]) / 2;
    }
  }
};

struct DiscretiseMomentum {
  __host__ __device__ static void on(const Flow& f, PetscInt cell) {
    PetscReal* const row = f.coefficients + PetscCount{Slab::points} * cell;
    PetscReal centre = 0;
    PetscReal sink[3];
    f.pressure_rise(cell, f.pressure, sink);
    for (int point = 0; point < Slab::points; ++point) {
      if (!f.slab.has_face(point)) continue;
      if (f.slab.at_wall(cell, point)) {
        centre += 2 * f.diffusion;
        if (point == Slab::points - 1) sink[0] -= 2 * f.diffusion;  // The lid moves f.at speed 1.
        continue;
      }
      const PetscReal out = f.outflow(cell, point, f.flux_pressure);
      row[point] = -f.diffusion + fmin(out, PetscReal(0));
      centre += f.diffusion - fmin(out, PetscReal(0));
      for (int k = 0; k < 3; ++k)
        sink[k] += fabs(out) * (f.at(f.velocity[k], f.slab.neighbour(cell, point)) - f.velocity[k].own[cell]) / 2;
    }
    row[Slab::centre] = centre;
    for (int k = 0; k < 3; ++k)
      f.right_side[k].own[cell] = (1 / f.velocity_relaxation - 1) * centre * f.velocity[k].own[cell] - sink[k];
  }
};

struct RemovePressureGradient {
  __host__ __device__ static void on(const Flow& f, PetscInt cell) {
    PetscReal rise[3];
    f.pressure_rise(cell, f.pressure, rise);
    for (int k = 0; k < 3; ++k) f.free_velocity[k].own[cell] = f.velocity[k].own[cell] + rise[k] / f.diagonal.own[cell];
  }
};

struct DiscretiseContinuity {
  __host__ __device__ static void on(const Flow& f, PetscInt cell) {
    PetscReal* const row = f.coefficients + PetscCount{Slab::points} * cell;
    PetscReal centre = 0;
    PetscReal inflow = 0;
    for (int point = 0; point < Slab::points; ++point) {
      if (!f.slab.has_face(point) || f.slab.at_wall(cell, point)) continue;
      const PetscReal coupling = f.mobility(cell, f.slab.neighbour(cell, point));
      row[point] = -coupling;
      centre += coupling;
      inflow -= f.outflow(cell, point, f.pressure);
    }
    row[Slab::centre] = centre;
    f.right_side[0].own[cell] = inflow;
  }
};

struct CorrectPressure {
  __host__ __device__ static void on(const Flow& f, PetscInt cell) {
    f.flux_pressure.own[cell] = f.pressure.own[cell] + f.correction.own[cell];
    f.pressure.own[cell] += f.pressure_relaxation * f.correction.own[cell];
  }
};

struct CorrectVelocity {
  __host__ __device__ static void on(const Flow& f, PetscInt cell) {
    PetscReal rise[3];
    f.pressure_rise(cell, f.flux_pressure, rise);
    for (int k = 0; k < 3; ++k) f.velocity[k].own[cell] = f.free_velocity[k].own[cell] - rise[k] / f.diagonal.own[cell];
  }
};

}  // namespace cavity
