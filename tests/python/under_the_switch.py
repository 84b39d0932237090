"""A script that knows nothing of the plugin, for cudamanaged-run."""

from petsc4py import PETSc

size = 20_000 * PETSc.COMM_WORLD.size
mat = PETSc.Mat().createAIJ((size, size), nnz=1)
diagonal = PETSc.Vec().createMPI(size)
diagonal.set(2)
mat.setDiagonal(diagonal)
solver = PETSc.KSP().create()
solver.setOperators(mat)
solver.setType("cg")
x = diagonal.duplicate()
solver.solve(diagonal, x)
assert mat.getType().endswith("aijcudamanaged") and x.getType() == "mpicudamanaged"
assert abs(x.sum() - size) < 1e-3 * size
