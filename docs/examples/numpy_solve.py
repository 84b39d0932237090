"""Solves a 1-D Poisson problem on NumPy's arrays, and reads the solution in place."""

import numpy as np
import petsc_cudamanaged as cm
from petsc4py import PETSc

n = 100
rows = np.repeat(np.arange(n), 3)
columns = rows + np.tile([-1, 0, 1], n)
columns[columns == n] = -1  # Negative indices are ignored.

A = PETSc.Mat().create(comm=PETSc.COMM_SELF)
A.setSizes((n, n))
A.setType("aijcudamanaged")
A.setPreallocationCOO(rows.astype(PETSc.IntType), columns.astype(PETSc.IntType))
cm.set_values_coo(A, np.tile([-1, 2, -1], n).astype(PETSc.ScalarType))

x, b = A.createVecs()
b.setValues([0, n - 1], [1, 1])
b.assemble()
solver = PETSc.KSP().create(comm=PETSc.COMM_SELF)
solver.setOperators(A)
solver.setType("fusedcg")
solver.solve(b, x)

with cm.view(x, readonly=True) as solution:
    assert np.allclose(np.asarray(solution), 1, atol=1e-3)
print(f"Solved on {x.getType()}")
