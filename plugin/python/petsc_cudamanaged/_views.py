"""PETSc's arrays, for NumPy, CuPy and PyTorch."""

import copy
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_int32, c_void_p, sizeof
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from petsc4py import PETSc

from ._library import Int, call, capsule_name, capsule_pointer, gpu_number, order_streams, reach_of

DLPACK_CPU, DLPACK_CUDA = 1, 2
LEGACY_STREAM, NO_STREAM = 1, -1
# Where a DLTensor starts in each kind of capsule. Its device follows its first pointer.
TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}


@dataclass
class _Access:
    """What the arrays of one `with` block share."""

    owner: Any
    stream: int | None = None
    consumers: set[int] = field(default_factory=set)
    is_open: bool = True

    def end(self) -> None:
        self.is_open = False
        for consumer in self.consumers:
            order_streams(consumer, self.stream or 0)


class Array:
    """One of PETSc's arrays, for `numpy.asarray`, `cupy.asarray` and any `from_dlpack`. None of them copies it.

    What they return keeps the memory alive, but is in step with PETSc only inside the `with` block.
    """

    def __init__(self, access: _Access, pointer: int | None, size: int, dtype: DTypeLike, readonly: bool) -> None:
        self._access = access
        self._reach = reach_of(pointer or 0)
        self._device_was_asked = False
        self.pointer = pointer or 0
        """The address, as kernels take it."""
        self.size = size
        self.dtype = np.dtype(dtype)
        self.readonly = readonly

    def __len__(self) -> int:
        return self.size

    def _interface(self) -> dict[str, Any]:
        if not self._access.is_open:
            raise BufferError("The view has ended: use it inside its `with` block")
        return {"shape": (self.size,), "typestr": self.dtype.str, "data": (self.pointer, self.readonly), "version": 3}

    def _describe_to_numpy(self, flag_readonly: bool = True) -> NDArray[Any]:
        """NumPy reads nothing until asked, so it can describe device memory too."""
        interface = self._interface() | {"data": (self.pointer, self.readonly and flag_readonly)}
        if self.size == 0:
            return np.empty(0, self.dtype)
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self._access.owner))

    def _require_host(self) -> None:
        if not self._reach.host:
            raise BufferError("The host cannot reach device memory. Use -cudamanaged_memory managed, or Vec.getArray()")
        if self._access.stream is not None and self._reach.gpu:
            raise BufferError("This view is for a stream. For the host, make one without `stream`")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        self._require_host()
        return np.asarray(self._describe_to_numpy(), dtype=dtype, copy=copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._reach.gpu:
            raise AttributeError("The plugin is running on the host backend, so this is not CUDA memory")
        stream = self._access.stream
        return self._interface() | {"stream": None if stream is None else stream or LEGACY_STREAM}

    def _own_device(self) -> tuple[int, int]:
        # Plain CUDA memory, whatever its kind: PyTorch refuses the managed device type.
        return (DLPACK_CUDA, gpu_number()) if self._reach.gpu else (DLPACK_CPU, 0)

    def __dlpack_device__(self) -> tuple[int, int]:
        self._device_was_asked = True
        return self._own_device()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # GPU libraries ask for the device and name a stream. NumPy does neither, and takes the host's memory alone.
        is_numpy = max_version is not None and stream is None and not self._device_was_asked
        self._device_was_asked = False
        device = tuple(dl_device) if dl_device is not None else (DLPACK_CPU, 0) if is_numpy else self._own_device()
        if copy or device not in (self._own_device(), (DLPACK_CPU, 0)):
            raise BufferError(f"A view makes no copy, and is on DLPack device {self._own_device()}")
        # DLPack has a read-only flag from version 1.0.
        has_flags = max_version is not None and max_version[0] >= 1
        capsule = self._describe_to_numpy(flag_readonly=has_flags).__dlpack__(max_version=max_version)
        if device[0] == DLPACK_CPU:
            self._require_host()
            return capsule

        if stream not in (NO_STREAM, self._access.stream):
            consumer = stream or LEGACY_STREAM
            if self._access.stream is not None:
                order_streams(self._access.stream, consumer)
            self._access.consumers.add(consumer)
        name = capsule_name(capsule)
        tensor = capsule_pointer(capsule, name) + TENSOR_OFFSETS[name]
        (c_int32 * 2).from_address(tensor + sizeof(c_void_p))[:] = list(device)
        return capsule


class Csr(NamedTuple):
    row_start: Array
    column: Array
    values: Array


def _stream_handle(stream: Any) -> int:
    """CuPy's streams have `ptr`, and PyTorch's `cuda_stream`."""
    return operator.index(getattr(stream, "ptr", getattr(stream, "cuda_stream", stream)))


def _second_reference(given: Any, kind: Any) -> Any:
    """It outlives `given.destroy()`."""
    if not isinstance(given, kind):
        raise TypeError(f"Expected a PETSc.{kind.__name__}, not {type(given).__name__}")
    return copy.copy(given)


@contextmanager
def view(vec: Any, *, readonly: bool = False, stream: Any = None) -> Iterator[Array]:
    """The Vec's local array, ready for the host and for any stream.

    With `stream` (CuPy's, PyTorch's or a handle) the host does not wait, and the array is for kernels alone.
    On leaving, PETSc's work follows that stream, the default one, and each one that DLPack has named.
    """
    access = _Access(_second_reference(vec, PETSc.Vec), None if stream is None else _stream_handle(stream))
    suffix = ("Read" if readonly else "") + ("" if access.stream is None else "Async")
    last = () if access.stream is None else (c_void_p(access.stream),)
    pointer = c_void_p()
    call(f"VecCUDAManagedGetArray{suffix}", access.owner, byref(pointer), *last)
    try:
        yield Array(access, pointer.value, access.owner.getLocalSize(), PETSc.ScalarType, readonly)
    finally:
        access.end()
        call(f"VecCUDAManagedRestoreArray{suffix}", access.owner, None, *last)


@contextmanager
def csr(mat: Any, *, readonly: bool = False, off_diagonal: bool = False) -> Iterator[Csr]:
    """The arrays of one block of this rank's rows, as from MatCUDAManagedGetCSR(). The indices are read-only."""
    access = _Access(_second_reference(mat, PETSc.Mat))
    suffix = "Read" if readonly else ""
    entries, row_start, column, values = Int(), c_void_p(), c_void_p(), c_void_p()
    outputs = map(byref, (entries, row_start, column, values))
    call(f"MatCUDAManagedGetCSR{suffix}", access.owner, int(off_diagonal), *outputs)
    try:
        yield Csr(
            Array(access, row_start.value, access.owner.getLocalSize()[0] + 1 if row_start else 0, PETSc.IntType, True),
            Array(access, column.value, entries.value, PETSc.IntType, True),
            Array(access, values.value, entries.value, PETSc.ScalarType, readonly),
        )
    finally:
        access.end()
        call(f"MatCUDAManagedRestoreCSR{suffix}", access.owner, int(off_diagonal))
