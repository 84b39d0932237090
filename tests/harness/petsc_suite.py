"""Picks the tests in a PETSc source tree that choose `cuda` or `aijcusparse` by option, and gives them our types."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType

from variants import Variant, read_variants

VEC_TYPE = re.compile(r"(-\w*vec_?type (?:seq|mpi)?cuda)\b")
MAT_TYPE = re.compile(r"\b((?:seq|mpi)?aij)cusparse\b")
SOLVER_TYPE = re.compile(r"(-\w*mat_solver_type) cusparse\b")
STOCK_ONLY = re.compile(r"(cuda|curand)\b")

# Stored outputs and filters have the stock names.
STOCK_NAMES = (
    "sed -E -e 's/aijcudamanaged/aijcusparse/g' -e 's/(factorization:|solver type:) cudamanaged/\\1 cusparse/' "
    "-e 's/cudamanaged/cuda/g' -e 's/CUDAMANAGED/CUSPARSE/'"
)


def with_our_types(variant: Variant) -> Variant:
    args = VEC_TYPE.sub(r"\1managed", MAT_TYPE.sub(r"\1cudamanaged", SOLVER_TYPE.sub(r"\1 cudamanaged", variant.args)))
    needs_stock = STOCK_ONLY.search(args) or variant.source.endswith(".cu")
    requires = [word for word in variant.requires.split() if needs_stock or word != "cuda"]
    own = variant.filter.removeprefix("Error:")
    prefix = variant.filter.removesuffix(own)
    return replace(variant, args=args, requires=" ".join(requires), filter=f"{prefix}{STOCK_NAMES} | {own or 'cat'}")


def select_variants(tree: Path, testparse: ModuleType) -> Iterator[Variant]:
    for source in sorted(path for suffix in ("c", "cxx", "cu", "F90") for path in tree.glob(f"src/**/*.{suffix}")):
        _, has_block, block = source.read_text(errors="replace").partition("/*TEST\n")
        if not has_block or not re.search("cuda|cusparse", block):
            continue
        folder = source.parent.relative_to(tree / "src")
        for variant in read_variants(source, testparse):
            if VEC_TYPE.search(variant.args) or MAT_TYPE.search(variant.args):
                yield replace(with_our_types(variant), name=f"{folder}/{variant.name}")


def apply_listing(variant: Variant, listing: str) -> str:
    """Returns the reason under which the listing has the variant, if any, and changes the variant as the entry says."""
    for entry in listing.split("\n\n"):
        reason, *lines = entry.strip().splitlines()
        if reason.startswith("#") or not any(fnmatchcase(variant.name, line.strip()) for line in lines):
            continue
        action, _, argument = lines[0].strip().partition(": ")
        if action == "requires":
            variant.requires += f" {argument}"
            return ""
        if action == "ignore":
            drop = f"| grep -vE {shlex.quote(argument)}"
            variant.filter += drop
            variant.filter_output = f"{variant.filter_output or 'cat'} {drop}"
        else:
            variant.SKIP = reason
        return reason
    return ""
