"""CuPy and PyTorch, on a real GPU."""

import petsc_cudamanaged as cm
import pytest
from petsc4py import PETSc
from test_numpy import Int, Scalar, make_mat, make_vec, row_sums

cupy = pytest.importorskip("cupy")
torch = pytest.importorskip("torch")
TORCH_SCALAR = torch.from_numpy(Scalar(0)[None]).dtype
LONG_ENOUGH = 20_000_000  # Cycles, for which a stream lags far behind the host.


def largest(vec):
    return vec.norm(PETSc.NormType.INFINITY)


def test_every_view_has_the_same_address_as_plain_cuda_memory():
    vec = make_vec(1)
    with cm.view(vec) as view:
        assert view.__dlpack_device__() == (2, 0)
        tensor, arrays = torch.from_dlpack(view), [cupy.from_dlpack(view), cupy.asarray(view)]
        assert tensor.is_cuda and [tensor.data_ptr(), *(each.data.ptr for each in arrays)] == [view.pointer] * 3
        tensor += 1
        arrays[1] *= 2
    assert largest(vec) == 4
    with cm.view(vec, readonly=True) as view:
        assert cupy.asarray(view).sum() == torch.from_dlpack(view).sum().item() == 20


@pytest.mark.parametrize("named", [False, True])
def test_petsc_follows_the_consumers_stream(named):
    vec, stream = make_vec(1), torch.cuda.Stream()
    for expected in 4, 10:  # The first round loads the kernels, which hides a race.
        with torch.cuda.stream(stream), cm.view(vec, stream=stream if named else None) as view:
            tensor = torch.from_dlpack(view)
            torch.cuda._sleep(LONG_ENOUGH)
            tensor += 1
        vec.scale(2)
        assert largest(vec) == expected


def test_the_consumers_stream_follows_petsc():
    vec, first, second = make_vec(0), cupy.cuda.Stream(non_blocking=True), torch.cuda.Stream()
    for value in 1, 2:
        torch.cuda._sleep(LONG_ENOUGH)
        vec.set(value)
        with torch.cuda.stream(second), cm.view(vec, stream=first) as view:
            assert torch.from_dlpack(view).sum().item() == 5 * value


def test_arrays_are_wrapped_after_their_streams_work():
    tensor, stream = torch.zeros(5, dtype=TORCH_SCALAR, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    for expected in 2, 6:
        with torch.cuda.stream(stream):
            torch.cuda._sleep(LONG_ENOUGH)
            tensor += 1
            vec = cm.wrap(tensor)
        vec.scale(2)
        assert tensor.tolist() == [expected] * 5

    array = cupy.zeros(5, Scalar)
    vec = cm.wrap(array)
    for expected in 1, 2:
        with torch.cuda.stream(stream), cupy.cuda.ExternalStream(stream.cuda_stream):
            torch.cuda._sleep(LONG_ENOUGH)
            array += 1
            cm.mark_modified(vec)
        assert largest(vec) == expected


def test_matrices_take_and_give_device_arrays():
    mat = make_mat()
    cm.set_values_coo(mat, torch.tensor([1, 2, 4], dtype=TORCH_SCALAR, device="cuda"))
    with cm.csr(mat) as block:
        assert cupy.asarray(block.column).tolist() == [0, 1, 1]
        torch.from_dlpack(block.values).mul_(2)
    assert row_sums(mat) == [6, 8]
    wrapped = cm.wrap_csr((2, 2), cupy.array([0, 2, 3], Int), cupy.array([0, 1, 1], Int), cupy.ones(3, Scalar))
    assert row_sums(wrapped) == [2, 1]


def test_unfit_device_arrays_are_refused_by_name():
    with pytest.raises(TypeError, match="dtype float16"):
        cm.wrap(torch.zeros(4, dtype=torch.float16, device="cuda"))
    with pytest.raises(ValueError, match="strides"):
        cm.wrap(cupy.zeros(8, Scalar)[::2])


def test_a_cupy_matrix_with_unsorted_columns_is_wrapped():
    values = cupy.array([1, 2, 4, 8], Scalar)
    mat = cm.wrap_csr((3, 3), cupy.array([0, 3, 3, 4], Int), cupy.array([2, 0, 2, 1], Int), values)
    assert row_sums(mat) == [7, 0, 8]
    values *= 2
    cm.mark_modified(mat)
    assert row_sums(mat) == [14, 0, 16]


def test_ghosts_are_updated_in_a_cupy_array():
    ranks = PETSc.COMM_WORLD.size
    array = cupy.full(3, PETSc.COMM_WORLD.rank + 1, Scalar)
    array[2] = -1
    vec = cm.wrap(array, ghosts=[2 * ranks - 1])
    vec.ghostUpdate()
    assert array[2].item() == ranks


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_a_dense_matrix_stands_on_a_transposed_array(library):
    rows = cupy.ones((2, 5), Scalar) if library == "cupy" else torch.ones((2, 5), dtype=TORCH_SCALAR, device="cuda")
    mat = cm.wrap_dense(rows.T[:4], comm=PETSc.COMM_SELF)
    mat.scale(3)
    assert rows.tolist() == [[3, 3, 3, 3, 1]] * 2
    rows += 1
    cm.mark_modified(mat)
    assert row_sums(mat) == [8] * 4
