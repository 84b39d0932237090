import numpy as np
import petsc_cudamanaged as cm
import pytest
from petsc4py import PETSc

Scalar, Int = PETSc.ScalarType, PETSc.IntType
rank, ranks = PETSc.COMM_WORLD.rank, PETSc.COMM_WORLD.size


def local_rows(mat):
    return mat.getValues(range(*mat.getOwnershipRange()), range(mat.getSize()[1])).tolist()


def test_convert_keeps_values_and_ghosts():
    vec = PETSc.Vec().createGhost([0], size=(2, None))
    vec.set(rank + 3)
    assert cm.convert(vec) is vec
    vec.ghostUpdate()
    with vec.localForm() as local, cm.view(local, readonly=True) as view:
        assert view.pointer and local.getArray(readonly=True).tolist() == [rank + 3, rank + 3, 3]


def test_convert_refuses_what_has_no_array():
    nest = PETSc.Vec().createNest([PETSc.Vec().createMPI(4)])
    with pytest.raises(PETSc.Error, match="no array of its own"):
        cm.convert(nest)
    assert nest.getType() == "nest"
    with pytest.raises(TypeError, match="Expected a PETSc.Vec"):
        cm.convert(np.zeros(3))


@pytest.mark.parametrize("block", [1, 2])
def test_wrap_updates_the_ghosts_in_the_array(block):
    array = np.full((3, block), rank + 1, Scalar)
    array[2] = -1
    vec = cm.wrap(array, block_size=block, ghosts=[2 * ranks - 1])
    vec.ghostUpdate()
    assert vec.getLocalSize() == 2 * block and array[2].tolist() == [ranks] * block


def test_wrap_refuses_bad_ghosts():
    array = np.ones(3, Scalar)
    with pytest.raises(TypeError, match="must be integers"):
        cm.wrap(array, ghosts=[0.5])
    with pytest.raises(ValueError, match="without the ghosts"):
        cm.wrap(array, ghosts=[0, 0, 0, 0])
    with pytest.raises(PETSc.Error, match="one of the Vec's"):
        cm.wrap(array, ghosts=[2 * ranks])
    assert array.tolist() == [1, 1, 1]


def test_wrap_csr_takes_unsorted_and_repeated_columns():
    column, values = np.array([2, 0, 2, 1], Int), np.array([1, 2, 4, 8], Scalar)
    mat = cm.wrap_csr((3, 3), np.array([0, 3, 3, 4], Int), column, values)
    assert local_rows(mat) == [[2, 0, 5], [0, 0, 0], [0, 8, 0]]
    values *= 2
    cm.mark_modified(mat)
    assert local_rows(mat) == [[4, 0, 10], [0, 0, 0], [0, 16, 0]]
    assert column.tolist() == [2, 0, 2, 1]


def test_wrap_csr_stands_on_sorted_rows_though_the_columns_fall_between_them():
    values = np.array([1, 2, 4], Scalar)
    mat = cm.wrap_csr((4, 2), np.array([0, 0, 2, 3, 3], Int), np.array([0, 1, 0], Int), values)
    mat.scale(2)
    assert values.tolist() == [2, 4, 8]


def test_wrap_csr_on_every_rank_splits_columns_as_rows():
    rows, size, first = rank + 1, ranks * (ranks + 1) // 2, rank * (rank + 1) // 2
    column = np.array([[size - 1, first + row] for row in range(rows)], Int).ravel()
    values = np.ones(2 * rows, Scalar)
    mat = cm.wrap_csr((rows, size), np.arange(0, 2 * rows + 1, 2, Int), column, values, comm=PETSc.COMM_WORLD)
    expected = np.eye(size)
    expected[:, -1] += 1
    assert mat.getLocalSize() == (rows, rows) and local_rows(mat) == expected[first : first + rows].tolist()

    column[0] = size if rank == 0 else 0
    with pytest.raises(PETSc.Error, match="outside the matrix"):
        cm.wrap_csr((rows, size), np.arange(0, 2 * rows + 1, 2, Int), column, values, comm=PETSc.COMM_WORLD)
