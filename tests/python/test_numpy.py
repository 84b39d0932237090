import ctypes
import gc
import weakref

import numpy as np
import petsc_cudamanaged as cm
import pytest
from petsc4py import PETSc
from petsc_cudamanaged import _library, _views

Scalar, Int = PETSc.ScalarType, PETSc.IntType


def make_vec(value, size=5):
    vec = PETSc.Vec().create()
    vec.setSizes((size, PETSc.DETERMINE))
    vec.setType("cudamanaged")
    vec.set(value)
    return vec


def make_mat():
    mat = PETSc.Mat().create(comm=PETSc.COMM_SELF)
    mat.setSizes((2, 2))
    mat.setType("aijcudamanaged")
    mat.setPreallocationCOO([0, 0, 1], [0, 1, 1])
    return mat


def row_sums(mat):
    ones, sums = mat.createVecs()
    ones.set(1)
    mat.mult(ones, sums)
    return sums.getArray().tolist()


@pytest.fixture
def one_address():
    with cm.view(make_vec(0)) as view:
        try:
            np.asarray(view)
        except BufferError as refusal:
            assert "device memory" in str(refusal)
            pytest.skip("Needs memory that the host can reach")


def test_every_view_has_the_vecs_address(one_address):
    vec = make_vec(2)
    assert vec.max()[1] == 2
    with cm.view(vec) as view:
        arrays = np.asarray(view), np.from_dlpack(view, device="cpu")
        assert [array.ctypes.data for array in arrays] == [view.pointer] * 2
        arrays[0][:] = 3
    assert vec.norm(PETSc.NormType.INFINITY) == 3
    assert vec.getArray().ctypes.data == view.pointer


def test_a_read_only_view_refuses_writes_and_allows_reads(one_address):
    vec = make_vec(2)
    with cm.view(vec, readonly=True) as view:
        for array in np.asarray(view), np.from_dlpack(view, device="cpu"):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
        assert vec.norm(PETSc.NormType.INFINITY) == 2
        with pytest.raises(PETSc.Error, match="still out"):
            vec.scale(3)


def as_on_a_gpu(view):
    view._reach = view._reach._replace(gpu=True)
    return view


def device_in(capsule):
    name = _library.capsule_name(capsule)
    tensor = _library.capsule_pointer(capsule, name) + _views.TENSOR_OFFSETS[name]
    return ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p)).value


def test_numpy_needs_no_device_argument_for_memory_that_a_gpu_shares(one_address):
    with cm.view(make_vec(2)) as view:
        assert np.from_dlpack(as_on_a_gpu(view)).tolist() == [2] * 5
        assert view.__dlpack_device__()[0] == _views.DLPACK_CUDA
        assert device_in(view.__dlpack__(max_version=(1, 0))) == _views.DLPACK_CUDA
        assert device_in(view.__dlpack__(stream=1, max_version=(1, 0))) == _views.DLPACK_CUDA
        assert np.from_dlpack(view).ctypes.data == view.pointer


class BeforeVersionOne:
    def __init__(self, view):
        self.view = view

    def __dlpack__(self, stream=None):
        return self.view.__dlpack__(dl_device=(_views.DLPACK_CPU, 0))


def test_a_read_only_view_serves_a_consumer_from_before_the_read_only_flag(one_address):
    with cm.view(make_vec(2), readonly=True) as view:
        assert _library.capsule_name(view.__dlpack__()) == b"dltensor"
        assert np.from_dlpack(BeforeVersionOne(view)).tolist() == [2] * 5


def test_an_array_outlives_its_vec_and_its_block(one_address):
    vec = make_vec(2, size=1000)
    with cm.view(vec) as view:
        vec.destroy()
        arrays = [np.asarray(view), np.from_dlpack(view, device="cpu")]
    with pytest.raises(BufferError, match="has ended"):
        np.asarray(view)
    del view
    while arrays:
        gc.collect()
        make_vec(7, size=1000)  # It would take the memory, if that were free.
        assert (arrays.pop(0) == 2).all()


def test_an_exception_still_restores_and_an_empty_vec_has_a_view():
    vec = make_vec(1, size=0)
    with pytest.raises(KeyError), cm.view(vec) as view:
        assert np.asarray(view).shape == (0,)
        raise KeyError
    assert vec.sum() == 0


def test_other_objects_have_no_view():
    with pytest.raises(PETSc.Error, match="not cudamanaged"), cm.view(PETSc.Vec().createSeq(3, comm=PETSc.COMM_SELF)):
        pass
    with pytest.raises(TypeError, match="not Mat"), cm.view(make_mat()):
        pass
    with pytest.raises(PETSc.Error, match="NULL"), cm.view(PETSc.Vec()):
        pass


@pytest.mark.parametrize("order", "CF")
def test_a_wrapped_array_is_shared_and_kept_alive(order):
    array = np.ones((2, 3), Scalar, order=order)
    vec = cm.wrap(array)
    assert vec.getSizes() == (6, 6 * PETSc.COMM_WORLD.size) and vec.getRefCount() == 1
    vec.scale(2)
    assert (array == 2).all() and vec.norm(PETSc.NormType.INFINITY) == 2
    array[1, 2] = 5
    cm.mark_modified(vec)
    assert vec.norm(PETSc.NormType.INFINITY) == 5

    alive = weakref.ref(array)
    del array
    gc.collect()
    assert alive() is not None
    vec.destroy()
    gc.collect()
    assert alive() is None


class OnAnotherGpu:
    def __dlpack_device__(self):
        return 2, 99


@pytest.mark.parametrize(
    "array, error, words",
    [
        (np.ones(4, np.int16), TypeError, "dtype int16"),
        (np.ones(4, np.dtype(Scalar).newbyteorder()), TypeError, "dtype >"),
        (np.ones(8, Scalar)[::2], ValueError, "strides"),
        (np.ones(8, Scalar)[::-1], ValueError, "strides"),
        (np.ones((4, 4), Scalar)[:, :2], ValueError, "strides"),
        (np.frombuffer(bytes(64), Scalar), ValueError, "read-only"),
        (OnAnotherGpu(), ValueError, "device 99"),
        ([1.0], TypeError, "not list"),
    ],
)
def test_an_unfit_array_is_refused_by_name(array, error, words):
    with pytest.raises(error, match=words):
        cm.wrap(array)


def test_coo_values_are_counted_and_assembled():
    mat = make_mat()
    values = np.array([1, 2, 4], Scalar)
    cm.set_values_coo(mat, values)
    cm.set_values_coo(mat, values, add=True)
    assert row_sums(mat) == [6, 8]
    with pytest.raises(ValueError, match="2 entries, but 3"):
        cm.set_values_coo(mat, values[:2])
    with pytest.raises(PETSc.Error, match="VecSetPreallocationCOO"):
        cm.set_values_coo(make_vec(0), values)


def test_a_matrix_gives_its_arrays(one_address):
    mat = make_mat()
    with cm.csr(mat) as (row_start, column, values):
        assert np.asarray(row_start).tolist() == [0, 2, 3] and np.asarray(column).tolist() == [0, 1, 1]
        np.asarray(values)[:] = [1, 2, 4]
    assert row_sums(mat) == [3, 4]
    with cm.csr(mat, readonly=True, off_diagonal=True) as block:
        assert list(map(len, block)) == [0, 0, 0]


def test_a_matrix_borrows_its_values():
    row_start, column, values = np.array([0, 2, 3], Int), np.array([0, 1, 1], Int), np.ones(3, Scalar)
    mat = cm.wrap_csr((2, 2), row_start, column, values)
    assert row_sums(mat) == [2, 1]
    values *= 3
    cm.mark_modified(mat)
    assert row_sums(mat) == [6, 3]
    with pytest.raises(ValueError, match="ends at 3"):
        cm.wrap_csr((2, 2), row_start, column[:2], values)
    with pytest.raises(PETSc.Error, match="Row 0 has column 1"):
        cm.wrap_csr((2, 1), row_start, column, values)
