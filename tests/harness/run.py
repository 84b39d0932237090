"""Runs one variant as PETSc's harness would, and compares its output with the stored one by petscdiff.

petscdiff masks floating-point numbers. So PETSc's tests run on its own types too, and the numbers must agree.

    run.py VARIANTS.JSON NAME PROGRAM

$mpiexec and $petscdiff name those programs, and $plugin_options go to the run on our types alone.
A variant's fields are shell text, which may use any variable.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import FLOAT, differences
from variants import Variant

SKIPPED = 77


def shell(text: str, folder: str, *arguments: object) -> int:
    return subprocess.run(["bash", "-c", text, "bash", *map(str, arguments)], cwd=folder).returncode


def has_gpu() -> bool:
    return shell("nvidia-smi -L 2>/dev/null | grep -q GPU", ".") == 0


def execute(variant: Variant, args: str, options: str, program: str, folder: str) -> bool:
    """Leaves the program's output in the folder."""
    home = Path(variant.source).parent
    for name in variant.localrunfiles.split():
        copy = shutil.copytree if (home / name).is_dir() else shutil.copy
        (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        copy(home / name, Path(folder) / name)

    expects_error = variant.filter.startswith("Error:")
    launcher = "" if variant.nsize == "1" else f'"$mpiexec" -n {variant.nsize}'
    command = variant.command or f'{variant.env} {launcher} "$1" {args}'
    print(command.replace('"$1"', program), options, flush=True)
    text = f'export PETSC_OPTIONS="$PETSC_OPTIONS $2"; {command} >output {"2>&1" if expects_error else ""}'
    if shell(text, folder, program, options) != 0 and not expects_error:
        shell("cat output", folder)
        return False
    return True


def filtered(text_filter: str, file: Path) -> str:
    with file.open("rb") as text:
        command = ["bash", "-c", text_filter.removeprefix("Error:") or "cat"]
        return subprocess.run(command, cwd=file.parent, stdin=text, stdout=subprocess.PIPE).stdout.decode("latin-1")


def matches_stored(variant: Variant, folder: str) -> bool:
    stored = Path(variant.source).parent / variant.output_file
    if stored.read_bytes().strip() and not filtered(variant.filter_output, stored).strip():
        print("The filter leaves nothing to compare")
        return False
    # petscdiff writes beside the files that it filters, and splits their names at spaces.
    output_filter = variant.filter.removeprefix("Error:") or "cat"
    for expected in [stored, *sorted(stored.parent.glob(f"{stored.stem}_alt*.out"))]:
        shutil.copy(expected, Path(folder) / "expected")
        compare = f'"$petscdiff" {variant.diff_args} -F "$1" -f "$2" expected output'
        if shell(compare, folder, output_filter, variant.filter_output or "cat") == 0:
            return True
    return False


def matches_plain_run(variant: Variant, args: str, program: str, ours: str) -> bool:
    def plain_output() -> str:
        with tempfile.TemporaryDirectory() as folder:
            if not execute(variant, args, "", program, folder):
                sys.exit("The run on PETSc's own types failed")
            return filtered(variant.filter, Path(folder) / "output")

    if not FLOAT.search(ours):
        return True
    theirs = plain_output()
    found = dict(differences(ours, theirs, variant.tolerance))
    if found:  # Times and random numbers differ between two plain runs too.
        for line, _ in differences(plain_output(), theirs, 0):
            found.pop(line, None)
    print(*list(found.values())[:10], sep="\n")
    return not found


def run(variant: Variant, program: str, folder: str) -> bool:
    if not execute(variant, variant.args, os.environ.get("plugin_options", ""), program, folder):
        return False
    ours = filtered(variant.filter, Path(folder) / "output")
    if not matches_stored(variant, folder):
        return False
    return variant.plain_args is None or matches_plain_run(variant, variant.plain_args, program, ours)


def main(variants: str, name: str, program: str) -> int:
    variant = Variant(**json.loads(Path(variants).read_text())[name])
    if "cuda" in variant.requires.split() and not has_gpu():
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        return 0 if run(variant, program, folder) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
