"""Calls the plugin's C interface on petsc4py's objects."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_int, c_void_p, py_object
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from petsc4py import PETSc

library_path = Path(__file__).parent / "lib" / "libpetsccudamanaged.so"
"""The plugin, for `-dll_append` in other programs."""

# It keeps the interpreter's lock, as petsc4py does.
_plugin = ctypes.PyDLL(str(library_path))
Int: Any = np.ctypeslib.as_ctypes_type(PETSc.IntType)

capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


def _from_petsc4py(name: str, result: type[Any], argument: type[Any]) -> Callable[[Any], Any]:
    capsule = PETSc.__pyx_capi__[name]
    return ctypes.PYFUNCTYPE(result, argument)(capsule_pointer(capsule, capsule_name(capsule)))


# An MPI_Comm is a pointer or an int, and either travels in one register.
_comm_handle = _from_petsc4py("PyPetscComm_Get", c_void_p, py_object)
_raise_error = _from_petsc4py("PyPetscError_Set", c_int, c_int)
_wrappers = {kind: _from_petsc4py(f"PyPetsc{kind}_New", py_object, c_void_p) for kind in ("Vec", "Mat")}


def call(function: str, *arguments: Any) -> None:
    """Raises PETSc.Error if the function fails."""
    converted = (c_void_p(each.handle) if isinstance(each, PETSc.Object) else each for each in arguments)
    if code := _plugin[function](*converted):
        _raise_error(code)


def create(kind: str, function: str, comm: Any, *arguments: Any) -> Any:
    """A Vec or a Mat from a constructor that takes a communicator first and gives its result last."""
    return create_from(kind, function, c_void_p(_comm_handle(PETSc.Comm(comm))), *arguments)


def create_from(kind: str, function: str, *arguments: Any) -> Any:
    """A Vec or a Mat from a function that gives its result last."""
    handle = c_void_p()
    call(function, *arguments, byref(handle))
    made = _wrappers[kind](handle)
    made.decRef()
    return made


class Reach(NamedTuple):
    host: bool
    gpu: bool


def reach_of(pointer: int) -> Reach:
    host, gpu = c_int(), c_int()
    call("PetscCUDAManagedGetPointerAccess", c_void_p(pointer), byref(host), byref(gpu))
    return Reach(bool(host), bool(gpu))


def gpu_number() -> int:
    """-1 on the host backend."""
    number = Int()
    call("PetscCUDAManagedGetDevice", byref(number), None, None)
    return int(number.value)


def order_streams(earlier: int, later: int) -> None:
    call("PetscCUDAManagedOrderStreams", c_void_p(earlier), c_void_p(later))


def synchronize() -> None:
    """Waits until all work on this rank's GPU has finished."""
    call("PetscCUDAManagedSynchronize")


call("PetscCUDAManagedInitializePackage")
