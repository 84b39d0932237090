"""Implicit time steps of the heat equation in FEniCSx. It knows nothing of the plugin."""

import numpy as np
import ufl
from dolfinx import fem, la, mesh
from dolfinx.fem.petsc import LinearProblem
from mpi4py import MPI
from petsc4py import PETSc

box = mesh.create_unit_cube(MPI.COMM_WORLD, 24, 24, 24)
space = fem.functionspace(box, ("Lagrange", 1))
old = fem.Function(space)
old.interpolate(lambda x: np.cos(np.pi * x[0]) * x[1])
u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
problem = LinearProblem(
    (u * v + 0.02 * ufl.dot(ufl.grad(u), ufl.grad(v))) * ufl.dx,
    old * v * ufl.dx,
    petsc_options_prefix="heat_",
    petsc_options={"ksp_type": "cg", "pc_type": "jacobi", "ksp_rtol": 1e-9},
)
for step in range(PETSc.Options().getInt("steps", 3)):
    old.x.array[:] = problem.solve().x.array
    PETSc.Sys.Print(f"step {step}: {problem.solver.getIterationNumber()} iterations, norm {la.norm(old.x):.4f}")
