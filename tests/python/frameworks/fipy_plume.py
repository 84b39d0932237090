"""A spot of dye that spreads. FiPy makes a new matrix and a new solver in each step."""

import fipy
from fipy.solvers.petsc import LinearGMRESSolver
from petsc4py import PETSc

grid = fipy.Grid2D(nx=150, ny=80)
x, y = grid.cellCenters
dye = fipy.CellVariable(mesh=grid, value=1.0 * ((x - 40) ** 2 + (y - 40) ** 2 < 200))
for step in range(PETSc.Options().getInt("steps", 3)):
    (fipy.TransientTerm() == fipy.DiffusionTerm(coeff=5.0)).solve(dye, dt=4, solver=LinearGMRESSolver(tolerance=1e-9))
    PETSc.Sys.Print(f"step {step}: most {dye.globalValue.max():.5f}")
