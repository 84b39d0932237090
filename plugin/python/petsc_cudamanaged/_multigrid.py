"""The calls of the preconditioner `fusedamg`."""

from ctypes import byref, c_int
from typing import Any, Literal, NamedTuple

import numpy as np
from petsc4py import PETSc

from ._library import Int, call

Real: Any = np.ctypeslib.as_ctypes_type(PETSc.RealType)
REBUILD_RULES = ("never", "always", "slower", "stale")


class Hierarchy(NamedTuple):
    levels: int
    grid_complexity: float
    operator_complexity: float


def _require_pc(pc: Any) -> None:
    if not isinstance(pc, PETSc.PC):
        raise TypeError(f"Expected a PETSc.PC, not {type(pc).__name__}")


def configure_fusedamg(
    pc: PETSc.PC,
    *,
    threshold: float | None = None,
    degree: int | None = None,
    full_precision: bool | None = None,
    rebuild: Literal["never", "always", "slower", "stale"] | None = None,
    growth: float = 1.5,
) -> None:
    """Sets those of a `fusedamg` preconditioner's choices that are given. `growth` goes with `rebuild`."""
    _require_pc(pc)
    if rebuild is not None and rebuild not in REBUILD_RULES:
        raise ValueError(f"rebuild must be one of {REBUILD_RULES}, not {rebuild!r}")
    if threshold is not None:
        call("PCFusedAMGSetThreshold", pc, Real(threshold))
    if degree is not None:
        call("PCFusedAMGSetDegree", pc, Int(degree))
    if full_precision is not None:
        call("PCFusedAMGSetFullPrecision", pc, c_int(bool(full_precision)))
    if rebuild is not None:
        call("PCFusedAMGSetRebuild", pc, c_int(REBUILD_RULES.index(rebuild)), Real(growth))


def fusedamg_hierarchy(pc: PETSc.PC) -> Hierarchy:
    """The shape of a `fusedamg` preconditioner that is set up."""
    _require_pc(pc)
    levels, grid, operator = Int(), Real(), Real()
    call("PCFusedAMGGetHierarchy", pc, byref(levels), byref(grid), byref(operator))
    return Hierarchy(levels.value, grid.value, operator.value)
