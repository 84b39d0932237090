import numpy as np
import petsc_cudamanaged as cm
import pytest
from petsc4py import PETSc

pytestmark = pytest.mark.skipif(np.iscomplexobj(PETSc.ScalarType(0)), reason="fusedamg needs real scalars")


def make_solver():
    mat = PETSc.Mat().createAIJ(900, nnz=(3, 2))
    for row in range(*mat.getOwnershipRange()):
        for column in range(max(row - 1, 0), min(row + 2, 900)):
            mat[row, column] = 2 if row == column else -1
    mat.assemble()
    ksp = PETSc.KSP().create()
    ksp.setOperators(mat)
    ksp.setType("cg")
    ksp.getPC().setType("fusedamg")
    return ksp, *mat.createVecs()


def test_choices_change_the_solve():
    ksp, x, b = make_solver()
    b.set(1)
    iterations = []
    for degree in 1, 4:
        cm.configure_fusedamg(ksp.getPC(), threshold=0.5, degree=degree, full_precision=True, rebuild="slower")
        ksp.solve(b, x)
        assert ksp.getConvergedReason() > 0
        iterations.append(ksp.getIterationNumber())
    assert iterations[0] > iterations[1]
    shape = cm.fusedamg_hierarchy(ksp.getPC())
    assert shape.levels == 3 and 1.2 < shape.grid_complexity < 1.5


def test_bad_choices_are_refused():
    ksp, _, _ = make_solver()
    with pytest.raises(PETSc.Error, match="from 0 to 1"):
        cm.configure_fusedamg(ksp.getPC(), threshold=2)
    with pytest.raises(ValueError, match="must be one of"):
        cm.configure_fusedamg(ksp.getPC(), rebuild="often")
    with pytest.raises(TypeError, match="Expected a PETSc.PC"):
        cm.fusedamg_hierarchy(ksp)
