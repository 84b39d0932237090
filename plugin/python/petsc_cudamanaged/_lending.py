"""Arrays from NumPy, CuPy and PyTorch, for PETSc."""

import math
from ctypes import byref, c_int64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from petsc4py import PETSc

from ._library import Int, call, create, create_from, gpu_number, order_streams
from ._views import DLPACK_CPU, LEGACY_STREAM

DLPACK_PINNED = 3
DLPACK_ON_GPU = {2, 13}  # Plain and managed.
KEPT_AS = "cudamanaged_array"
GATHERS = "cudamanaged_gathers"
ORDERS = {"F": 0, "C": 1}  # As in PetscCUDAManagedOrder.


class _Lent(NamedTuple):
    pointer: c_void_p
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    """In bytes. None means C's order."""
    keeper: Any

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def _require_dense(what: str, shape: tuple[int, ...], strides: tuple[int, ...] | None, itemsize: int) -> None:
    def in_order(axes: list[tuple[int, int]]) -> bool:
        return all(length == 1 or stride == itemsize * math.prod(n for n, _ in axes[:k])
                   for k, (length, stride) in enumerate(axes))  # fmt: skip

    axes = list(zip(shape, strides or (), strict=False))
    if 0 not in shape and not in_order(axes) and not in_order(axes[::-1]):
        raise ValueError(f"{what} must be contiguous, but has strides {strides} for shape {shape}")


def _borrow(what: str, array: Any, dtype: DTypeLike, *, written: bool, strided: bool = False) -> _Lent:
    """Checks the array, and has the plugin's work follow what its owner has queued."""
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"{what} must be a NumPy, CuPy or PyTorch array, not {type(array).__name__}")
    device_type, number = array.__dlpack_device__()
    if device_type in DLPACK_ON_GPU and number == gpu_number():
        interface = array.__cuda_array_interface__
        if interface.get("stream"):
            order_streams(interface["stream"], 0)
        elif "stream" not in interface:  # PyTorch tells only DLPack of its stream.
            array.__dlpack__(stream=LEGACY_STREAM)
    elif device_type in (DLPACK_CPU, DLPACK_PINNED):
        array = np.asarray(array)
        interface = array.__array_interface__
    else:
        ours = f"GPU {gpu_number()}" if gpu_number() >= 0 else "the host backend"
        raise ValueError(f"{what} is on device {number} of DLPack type {int(device_type)}, but this rank uses {ours}")

    found = np.dtype(interface["typestr"])
    if found != dtype:
        raise TypeError(f"{what} has dtype {found}, but this PETSc needs {np.dtype(dtype)}")
    if not strided:
        _require_dense(what, interface["shape"], interface.get("strides"), found.itemsize)
    pointer, readonly = interface["data"]
    if written and readonly:
        raise ValueError(f"{what} is read-only, and PETSc may write to it")
    return _Lent(c_void_p(pointer), tuple(interface["shape"]), interface.get("strides"), array)


def _index(what: str, value: int) -> Any:
    if not 0 <= value <= np.iinfo(PETSc.IntType).max:
        raise ValueError(f"{what} is {value}, which is negative or too large for this PETSc's indices")
    return Int(value)


def wrap(array: Any, *, block_size: int = 1, ghosts: ArrayLike | None = None, comm: Any = None) -> Any:
    """A Vec whose local entries are the array's, in the order of memory. The Vec keeps the array alive. Collective.

    `ghosts` are the global indices, counted in blocks, of the ghosts that the array ends with. After writing to the
    array, call `mark_modified`.
    """
    lent = _borrow("The array", array, PETSc.ScalarType, written=True)
    comm = PETSc.COMM_WORLD if comm is None else comm
    block = _index("The block size", block_size)
    if ghosts is None:
        sizes = _index("The length", lent.size), Int(PETSc.DETERMINE)
        vec = create("Vec", "VecCreateCUDAManagedWithArray", comm, block, *sizes, lent.pointer)
    else:
        indices = _ghost_indices(ghosts)
        sizes = _index("The length without the ghosts", lent.size - block_size * indices.size), Int(PETSc.DETERMINE)
        listed = Int(indices.size), c_void_p(indices.ctypes.data)
        vec = create("Vec", "VecCreateGhostBlockCUDAManagedWithArray", comm, block, *sizes, *listed, lent.pointer)
    vec.setAttr(KEPT_AS, lent.keeper)
    return vec


def wrap_dense(array: Any, *, comm: Any = None) -> Any:
    """A dense Mat whose local rows are those of a 2-D array, which it keeps alive. Collective.

    Each column must be contiguous, as in Fortran's order or in the transpose of C's, and there may be gaps between
    columns. After writing to the array, call `mark_modified`.
    """
    lent = _borrow("The array", array, PETSc.ScalarType, written=True, strided=True)
    if len(lent.shape) != 2:
        raise ValueError(f"The array must have two dimensions, but has shape {lent.shape}")
    rows, columns = lent.shape
    entry = np.dtype(PETSc.ScalarType).itemsize
    down, across = lent.strides or (columns * entry, entry)
    lda, rest = divmod(across, entry) if columns > 1 and rows > 0 else (rows, 0)
    if (rows > 1 and columns > 0 and down != entry) or rest or lda < rows:
        raise ValueError(
            f"The array's columns must be contiguous and in order, but it has strides {(down, across)} for shape "
            f'{lent.shape}. Make it with order="F", or as the transpose of an array with a row for each column'
        )
    sizes = _index("The rows", rows), Int(PETSc.DETERMINE), _index("The columns", columns), _index("The stride", lda)
    comm = PETSc.COMM_WORLD if comm is None else comm
    mat = create("Mat", "MatCreateDenseCUDAManagedWithArray", comm, *sizes, lent.pointer)
    mat.setAttr(KEPT_AS, lent.keeper)
    return mat


def column(mat: Any, number: int) -> Any:
    """A Vec on one column of a dense Mat of ours, which it keeps alive. Nothing is copied. Collective."""
    _require_mat(mat)
    return create_from("Vec", "MatDenseCUDAManagedCreateColumnVec", mat, _index("The column", number))


def _require_mat(mat: Any) -> None:
    if not isinstance(mat, PETSc.Mat):
        raise TypeError(f"Expected a PETSc.Mat, not {type(mat).__name__}")


def _ghost_indices(ghosts: ArrayLike) -> Any:
    given = np.asarray(ghosts).ravel()
    indices = given.astype(PETSc.IntType) if given.dtype.kind in "iu" or given.size == 0 else None
    if indices is None or not np.array_equal(indices, given):
        raise TypeError(f"`ghosts` must be integers that fit this PETSc's indices, but has dtype {given.dtype}")
    return indices


def convert(vec: Any) -> Any:
    """Makes a Vec of a host type ours, in place, with its values and its ghosts. Returns it. Collective."""
    if not isinstance(vec, PETSc.Vec):
        raise TypeError(f"Expected a PETSc.Vec, not {type(vec).__name__}")
    call("VecCUDAManagedConvert", vec)
    return vec


def _has_increasing_columns(row_start: Any, column: Any) -> bool:
    """Uses only what NumPy, CuPy and PyTorch have in common, so that the indices stay where they are."""
    falls = column[1:] <= column[:-1]
    falls[row_start[(row_start > 0) & (row_start < len(column))] - 1] = False
    return not bool(falls.any())


def wrap_csr(shape: tuple[int, int], row_start: Any, column: Any, values: Any, *, comm: Any = None) -> Any:
    """A Mat from CSR arrays, which keeps the values alive. After writing to them, call `mark_modified`.

    With `comm`, the arrays hold this rank's rows, and `shape` is its number of rows and the global number of columns;
    the call is then collective. A sequential matrix whose rows have increasing columns stands on `values`. Any other
    gathers a copy from them, here and in `mark_modified`, and adds the values of a repeated column.
    """
    starts = _borrow("`row_start`", row_start, PETSc.IntType, written=False)
    columns = _borrow("`column`", column, PETSc.IntType, written=False)
    lent = _borrow("`values`", values, PETSc.ScalarType, written=True)
    sizes = _index("The number of rows", shape[0]), _index("The number of columns", shape[1])
    if starts.size != shape[0] + 1:
        raise ValueError(f"`row_start` has {starts.size} entries, but {shape[0]} rows need {shape[0] + 1}")
    if not int(row_start[-1]) == columns.size == lent.size:
        raise ValueError(f"`row_start` ends at {row_start[-1]}, with {columns.size} columns and {lent.size} values")
    comm = PETSc.Comm(PETSc.COMM_SELF if comm is None else comm)
    if comm.size == 1 and _has_increasing_columns(row_start, column):
        pointers = starts.pointer, columns.pointer, lent.pointer
        mat = create("Mat", "MatCreateSeqAIJCUDAManagedWithArrays", comm, *sizes, *pointers)
    else:
        mat = _empty_matrix(shape, comm)
        call("MatCUDAManagedSetPreallocationCSR", mat, starts.pointer, columns.pointer)
        set_values_coo(mat, values)
        mat.setAttr(GATHERS, True)
    mat.setAttr(KEPT_AS, lent.keeper)
    return mat


def _empty_matrix(shape: tuple[int, int], comm: Any) -> Any:
    """A square matrix has its columns split as its rows are, which solvers need."""
    rows, columns = shape
    layout = PETSc.IS().createStride(rows, comm=comm)
    own_columns = rows if layout.getSize() == columns else None
    mat = PETSc.Mat().create(comm)
    mat.setSizes(((rows, None), (own_columns, columns)))
    mat.setType("aijcudamanaged")
    return mat


def _prefix(target: Any) -> str:
    if not isinstance(target, PETSc.Vec | PETSc.Mat):
        raise TypeError(f"Expected a PETSc.Vec or PETSc.Mat, not {type(target).__name__}")
    return "Vec" if isinstance(target, PETSc.Vec) else "Mat"


def mark_modified(target: Any) -> None:
    """Reports a write to the array under a Vec or Mat from one of the `wrap` functions, on its owner's stream."""
    function = f"{_prefix(target)}CUDAManagedMarkModified"
    array = target.getAttr(KEPT_AS)
    if target.getAttr(GATHERS):
        return set_values_coo(target, array)
    if array is not None:
        _borrow("The array", array, PETSc.ScalarType, written=True, strided=True)
    call(function, target)


def preallocate_coo_blocks(mat: Any, block_size: int, rows: Any, columns: Any, *, order: str = "C") -> None:
    """Preallocates a baijcudamanaged Mat from the rows and columns of whole blocks, in any memory. Collective.

    `set_values_coo` then takes the values block after block, with each block in C's order or, with "F", in Fortran's.
    """
    _require_mat(mat)
    if order not in ORDERS:
        raise ValueError(f'`order` must be "C" or "F", not {order!r}')
    i = _borrow("`rows`", rows, PETSc.IntType, written=False)
    j = _borrow("`columns`", columns, PETSc.IntType, written=False)
    if i.size != j.size:
        raise ValueError(f"`rows` has {i.size} entries, but `columns` has {j.size}")
    layout = _index("The block size", block_size), ORDERS[order]
    call("MatCUDAManagedSetPreallocationCOOBlocked", mat, *layout, c_int64(i.size), i.pointer, j.pointer)


def set_values_coo(target: Any, values: Any, *, add: bool = False) -> None:
    """Assembles a preallocated Mat or Vec from values in any memory. They may change as soon as it returns."""
    prefix = _prefix(target)
    lent = _borrow("`values`", values, PETSc.ScalarType, written=False)
    count = c_int64()
    call(f"{prefix}CUDAManagedGetCOOCount", target, byref(count))
    if lent.size != count.value:
        raise ValueError(f"`values` has {lent.size} entries, but {count.value} were preallocated")
    mode = PETSc.InsertMode.ADD_VALUES if add else PETSc.InsertMode.INSERT_VALUES
    call(f"{prefix}SetValuesCOO", target, lent.pointer, int(mode))
