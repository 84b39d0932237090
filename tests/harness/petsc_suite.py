"""Picks tests from a PETSc source tree: those of its CUDA types, for our types, and ordinary ones, for the switch."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType

from variants import Variant, read_variants, unmet_requirements

VEC_TYPE = re.compile(r"(-\w*vec_?type (?:seq|mpi)?cuda)\b")
MAT_TYPE = re.compile(r"\b((?:seq|mpi)?aij)cusparse\b")
SOLVER_TYPE = re.compile(r"(-\w*mat_solver_type) cusparse\b")
STOCK_ONLY = re.compile(r"(cuda|curand)\b")

# Stored outputs and filters have the stock names.
STOCK_NAMES = (
    "sed -E -e 's/aijcudamanaged/aijcusparse/g' -e 's/(factorization:|solver type:) cudamanaged/\\1 cusparse/' "
    "-e 's/cudamanaged/cuda/g' -e 's/CUDAMANAGED/CUSPARSE/'"
)


# An ordinary test's stored output has the host types' names, and no line from a fused solver.
HOST_NAMES = (
    "sed -E -e 's/(aij|dense|seq|mpi)cudamanaged/\\1/g' -e 's/(factorization:|solver type:) cudamanaged/\\1 petsc/' "
    "-e '/^ *fused: /d' -e '/^cudamanaged: a solve has /d'"
)
ORDINARY_PACKAGES = ("vec", "mat", "ksp", "snes", "ts", "dm", "tao")
LEAST_LINES, MOST_LINES, MOST_RANKS = 3, 5, 4
BLOCKS_OR_DENSE = re.compile(r"(?<!S)BAIJ|(?<!s)baij|MAT(SEQ|MPI)?DENSE\b|MatCreate(Seq)?Dense")


def with_first_filter(variant: Variant, first: str) -> Variant:
    own = variant.filter.removeprefix("Error:")
    return replace(variant, filter=f"{variant.filter.removesuffix(own)}{first} | {own or 'cat'}")


def on_host_types(args: str) -> str:
    args = MAT_TYPE.sub(r"\1", SOLVER_TYPE.sub(r"\1 petsc", args))
    return VEC_TYPE.sub(lambda option: option[1].replace(" cuda", " standard").removesuffix("cuda"), args)


def with_our_types(variant: Variant) -> Variant:
    args = VEC_TYPE.sub(r"\1managed", MAT_TYPE.sub(r"\1cudamanaged", SOLVER_TYPE.sub(r"\1 cudamanaged", variant.args)))
    needs_stock = STOCK_ONLY.search(args) or variant.source.endswith(".cu")
    requires = [word for word in variant.requires.split() if needs_stock or word != "cuda"]
    plain_args = variant.args if needs_stock else on_host_types(variant.args)
    ours = replace(variant, args=args, plain_args=plain_args, requires=" ".join(requires))
    return with_first_filter(ours, STOCK_NAMES)


def select_variants(tree: Path, testparse: ModuleType) -> Iterator[Variant]:
    for source in sorted(path for suffix in ("c", "cxx", "cu", "F90") for path in tree.glob(f"src/**/*.{suffix}")):
        _, has_block, block = source.read_text(errors="replace").partition("/*TEST\n")
        if not has_block or not re.search("cuda|cusparse", block):
            continue
        folder = source.parent.relative_to(tree / "src")
        for variant in read_variants(source, testparse):
            if VEC_TYPE.search(variant.args) or MAT_TYPE.search(variant.args):
                yield replace(with_our_types(variant), name=f"{folder}/{variant.name}")


def select_ordinary(tree: Path, testparse: ModuleType, macros: set[str]) -> Iterator[Variant]:
    """Evenly spaced lines of each C program that has several which this PETSc can run, since building takes longest.

    Few lines are enough for a program of Mat or KSP that uses BAIJ or dense matrices.
    """
    for source in sorted(path for package in ORDINARY_PACKAGES for path in tree.glob(f"src/{package}/**/*.c")):
        text = source.read_text(errors="replace")
        if "/*TEST\n" not in text:
            continue
        lines = [
            variant
            for variant in read_variants(source, testparse)
            if not (variant.TODO or variant.command or unmet_requirements(variant, macros))
            and "cuda" not in variant.requires
            and int(variant.nsize) <= MOST_RANKS
        ]
        is_favoured = source.relative_to(tree / "src").parts[0] in ("mat", "ksp") and BLOCKS_OR_DENSE.search(text)
        count = min(len(lines), MOST_LINES) if len(lines) >= LEAST_LINES or is_favoured else 0
        for variant in (lines[k * len(lines) // count] for k in range(count)):
            name = f"{source.parent.relative_to(tree / 'src')}/{variant.name}"
            args = variant.args.replace("@PETSC_INDEX_SIZE@", "64" if "PETSC_USE_64BIT_INDICES" in macros else "32")
            args = args.replace("@PETSC_SCALAR_SIZE@", "32" if "PETSC_USE_REAL_SINGLE" in macros else "64")
            yield with_first_filter(replace(variant, name=name, args=args, plain_args=args), HOST_NAMES)


def apply_listing(variant: Variant, listing: str) -> str:
    """Returns the reason under which the listing has the variant, if any, and changes the variant to suit."""
    found = ""
    for entry in listing.split("\n\n"):
        reason, *lines = entry.strip().splitlines()
        if reason.startswith("#") or not any(fnmatchcase(variant.name, line.strip()) for line in lines):
            continue
        action, _, argument = lines[0].strip().partition(": ")
        if action == "requires":
            variant.requires += f" {argument}"
            continue
        if action == "ignore":
            drop = f"| grep -vE {shlex.quote(argument)}"
            variant.filter += drop
            variant.filter_output = f"{variant.filter_output or 'cat'} {drop}"
        elif action == "tolerance":
            variant.tolerance = float(argument)
        else:
            variant.SKIP = reason
        found = reason
    return found
