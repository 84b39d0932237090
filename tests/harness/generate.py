"""Writes three files in FOLDER: variants.json for run.py, variants.cmake with a call of add_variant() for each
variant, and listed.txt with those that cannot pass as they stand, and why."""

import argparse
import importlib
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

from petsc_suite import apply_listing, select_ordinary, select_variants
from variants import read_variants, unmet_requirements


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parser", type=Path, required=True, help="PETSc's testparse.py")
    parser.add_argument("--conf", type=Path, required=True, help="petscconf.h")
    parser.add_argument("--have", default="", help="a requirement of our own that holds")
    parser.add_argument("--sources", type=Path, nargs="*", default=[], help="our own programs")
    parser.add_argument("--petsc-tree", type=Path, help="take PETSc's tests from here")
    parser.add_argument("--ordinary", action="store_true", help="its ordinary tests, not those of its CUDA types")
    parser.add_argument("--listing", type=Path, help="those of them that cannot pass, with the reasons")
    options = parser.parse_args()

    sys.path.append(str(options.parser.parent))
    testparse = importlib.import_module("testparse")
    macros = set(re.findall(r"#\s*define (\w+)", options.conf.read_text())) | {f"PETSC_HAVE_{options.have.upper()}"}
    variants = [variant for source in options.sources for variant in read_variants(source, testparse)]
    if options.ordinary:
        variants += select_ordinary(options.petsc_tree, testparse, macros)
    elif options.petsc_tree:
        variants += select_variants(options.petsc_tree, testparse)

    calls, listed = [], []
    for variant in variants:
        reason = apply_listing(variant, options.listing.read_text()) if options.listing else ""
        if variant.TODO:
            variant.SKIP = "PETSc marks it TODO"
        elif unmet := unmet_requirements(variant, macros):
            variant.SKIP = f"Requires {' '.join(unmet)}"
        if variant.SKIP or reason:
            listed.append(f"{variant.name}: {variant.SKIP or reason}\n")
        sources = [variant.source, *(str(Path(variant.source).parent / name) for name in variant.depends)]
        words = " ".join(f"[==[{word}]==]" for word in (variant.name, variant.nsize, variant.SKIP, *sources))
        calls.append(f"add_variant({words})\n")
    (options.folder / "listed.txt").write_text("".join(listed))
    (options.folder / "variants.cmake").write_text("".join(calls))
    (options.folder / "variants.json").write_text(json.dumps({variant.name: asdict(variant) for variant in variants}))


if __name__ == "__main__":
    main()
