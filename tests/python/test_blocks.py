"""Dense matrices on the user's arrays, and assembly by whole blocks."""

import numpy as np
import petsc_cudamanaged as cm
import pytest
from petsc4py import PETSc
from test_numpy import Int, Scalar, row_sums

SELF = PETSc.COMM_SELF


def make_blocked():
    mat = PETSc.Mat().create(comm=SELF)
    mat.setSizes((4, 4))
    mat.setType("baijcudamanaged")
    return mat


def test_a_dense_matrix_stands_on_part_of_an_array():
    whole = np.asfortranarray(np.arange(20, dtype=Scalar).reshape(5, 4))
    expected = whole.copy()
    mat = cm.wrap_dense(whole[1:4, 1:], comm=SELF)
    assert mat.getType() == "seqdensecudamanaged" and mat.getSize() == (3, 3) and mat.getDenseLDA() == 5
    mat.scale(2)
    cm.column(mat, 2).shift(1)
    expected[1:4, 1:] *= 2
    expected[1:4, 3] += 1
    assert np.array_equal(whole, expected)
    whole[...] = 1
    cm.mark_modified(mat)
    assert row_sums(mat) == [3, 3, 3]


@pytest.mark.parametrize("shape", [(3, 1), (1, 3), (0, 2)])
def test_a_thin_array_may_be_in_either_order(shape):
    assert row_sums(cm.wrap_dense(np.ones(shape, Scalar), comm=SELF)) == [shape[1]] * shape[0]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((3, 2), Scalar), "columns must be contiguous"),
        (np.ones((3, 2), Scalar, order="F")[:, ::-1], "in order"),
        (np.ones(3, Scalar), "two dimensions"),
    ],
)
def test_other_layouts_are_refused(array, message):
    with pytest.raises(ValueError, match=message):
        cm.wrap_dense(array, comm=SELF)


@pytest.mark.parametrize(("order", "sums"), [("C", [1, 5, 9, 13]), ("F", [2, 4, 10, 12])])
def test_blocks_are_assembled_in_either_order(order, sums):
    mat = make_blocked()
    cm.preallocate_coo_blocks(mat, 2, np.array([0, 1], Int), np.array([1, 1], Int), order=order)
    cm.set_values_coo(mat, np.arange(8, dtype=Scalar))
    assert row_sums(mat) == sums


def test_bad_blocks_are_refused():
    mat, indices = make_blocked(), np.array([0, 1], Int)
    with pytest.raises(ValueError, match="entries"):
        cm.preallocate_coo_blocks(mat, 2, indices, indices[:1])
    with pytest.raises(ValueError, match="order"):
        cm.preallocate_coo_blocks(mat, 2, indices, indices, order="K")
    with pytest.raises(PETSc.Error, match="must divide"):
        cm.preallocate_coo_blocks(mat, 3, indices, indices)
    cm.preallocate_coo_blocks(mat, 2, indices, indices)
    with pytest.raises(ValueError, match="8 were preallocated"):
        cm.set_values_coo(mat, np.ones(2, Scalar))
