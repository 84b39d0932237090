"""A script that knows nothing of the plugin, for cudamanaged-run."""

import ctypes
import tempfile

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
assert mat.getType() in ("seqaij", "mpiaij") and x.getType() == "mpi"

with tempfile.NamedTemporaryFile("r") as file:
    viewer = PETSc.Viewer().createASCII(file.name)
    viewer.pushFormat(PETSc.Viewer.Format.ASCII_INFO)
    mat.view(viewer)
    viewer.destroy()
    # Ranks that share a GPU keep PETSc's own objects.
    assert ("aijcudamanaged" in file.read()) == (PETSc.COMM_WORLD.size == 1)

# Python keeps PETSc's libraries out of the global scope, where other modules would bind to them. So must the plugin.
assert not hasattr(ctypes.CDLL(None), "VecCreate")

solution = x.array_r
x.scale(2)
assert abs(solution[0] - 2) < 1e-3
x.scale(0.5)
assert abs(x.sum() - size) < 1e-3 * size
