"""Solves on CuPy's arrays, and hands the solution to PyTorch. No array leaves the GPU."""

import sys

import petsc_cudamanaged as cm
from petsc4py import PETSc

try:
    import cupy
    import torch
except ImportError:
    print("This example needs CuPy and PyTorch")
    sys.exit(77)

n = 1000
indices = cupy.arange(n + 1, dtype=PETSc.IntType)
diagonal = cupy.full(n, 4, dtype=PETSc.ScalarType)
A = cm.wrap_csr((n, n), indices, indices[:-1], diagonal)
source = cupy.zeros(n, dtype=PETSc.ScalarType)
b = cm.wrap(source, comm=PETSc.COMM_SELF)
x = b.duplicate()

source += 8
cm.mark_modified(b)
solver = PETSc.KSP().create(comm=PETSc.COMM_SELF)
solver.setOperators(A)
solver.solve(b, x)

with cm.view(x) as solution:
    assert abs(torch.from_dlpack(solution).mean().item() - 2) < 1e-4
