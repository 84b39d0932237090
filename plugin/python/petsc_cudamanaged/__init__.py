"""PETSc Vec and Mat types in CUDA managed memory, for petsc4py. Importing this package registers them."""

from ._lending import column, convert, mark_modified, preallocate_coo_blocks, set_values_coo, wrap, wrap_csr, wrap_dense
from ._library import library_path, synchronize
from ._multigrid import Hierarchy, configure_fusedamg, fusedamg_hierarchy
from ._views import Array, Csr, csr, view

__all__ = [
    "Array",
    "Csr",
    "Hierarchy",
    "column",
    "configure_fusedamg",
    "convert",
    "csr",
    "fusedamg_hierarchy",
    "library_path",
    "mark_modified",
    "preallocate_coo_blocks",
    "set_values_coo",
    "synchronize",
    "view",
    "wrap",
    "wrap_csr",
    "wrap_dense",
]
