// Matrices that are hard for a multigrid. Each is on a box, and so is a sum of products of one-dimensional matrices.
#pragma once

#include "matrices.hpp"

namespace bench {

/// Finite volumes for a pressure on n^3 cells, whose heights fall from 1 to 1e-3 towards a wall. The top is held.
HostMatrix boundary_layer(int n);
/// The same with trilinear elements.
HostMatrix stretched_elements(int n);
/// Bilinear diffusion on n^2 cells, which conduct a thousand times better along the diagonal than across it.
HostMatrix rotated_anisotropy(int n);
/// Trilinear elasticity on n^3 cubes that are clamped on one face, with Poisson's ratio 0.3, and the nodes'
/// coordinates.
HostMatrix clamped_cube(int n);

}  // namespace bench
