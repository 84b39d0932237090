"""A large field and a small one in a nest, and then a solve straight into a Function."""

import ufl
from dolfinx import fem, la, mesh
from dolfinx.fem import petsc
from mpi4py import MPI
from petsc4py import PETSc

plate = mesh.create_unit_square(MPI.COMM_WORLD, 56, 56)
fine, coarse = (fem.functionspace(plate, ("Lagrange", degree)) for degree in (2, 1))
u, v, p, q = ufl.TrialFunction(fine), ufl.TestFunction(fine), ufl.TrialFunction(coarse), ufl.TestFunction(coarse)
x = ufl.SpatialCoordinate(plate)
reaction = (u * v + 1e-3 * ufl.dot(ufl.grad(u), ufl.grad(v))) * ufl.dx
coupled = petsc.LinearProblem(
    [[reaction, 0.3 * p * v * ufl.dx], [0.3 * u * q * ufl.dx, p * q * ufl.dx]],
    [ufl.sin(9 * x[0]) * v * ufl.dx, x[1] * q * ufl.dx],
    kind="nest",
    petsc_options_prefix="coupled_",
    petsc_options={"ksp_type": "cg", "ksp_rtol": 1e-7, "pc_type": "fieldsplit", "pc_fieldsplit_type": "additive"},
)
matrix = petsc.assemble_matrix(fem.form(reaction))
matrix.assemble()
solver = PETSc.KSP().create(plate.comm)
solver.setOperators(matrix)
solver.setType("cg")
solver.setFromOptions()
smoothed = fem.Function(fine)
for step in range(PETSc.Options().getInt("steps", 3)):
    first, second = coupled.solve()
    solver.solve(first.x.petsc_vec, smoothed.x.petsc_vec)
    counts = coupled.solver.getIterationNumber(), solver.getIterationNumber()
    PETSc.Sys.Print(f"step {step}: {counts} iterations, norms {la.norm(second.x):.4e} {la.norm(smoothed.x):.4e}")
