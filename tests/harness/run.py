"""Runs one variant as PETSc's harness would, and compares its output with the stored one by petscdiff.

    run.py VARIANTS.JSON NAME PROGRAM

$mpiexec and $petscdiff name those programs. A variant's fields are shell text, which may use any variable.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from variants import Variant

SKIPPED = 77


def shell(text: str, folder: str, *arguments: object) -> int:
    return subprocess.run(["bash", "-c", text, "bash", *map(str, arguments)], cwd=folder).returncode


def has_gpu() -> bool:
    return shell("nvidia-smi -L 2>/dev/null | grep -q GPU", ".") == 0


def run(variant: Variant, program: str, folder: str) -> bool:
    home = Path(variant.source).parent
    for name in variant.localrunfiles.split():
        copy = shutil.copytree if (home / name).is_dir() else shutil.copy
        (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        copy(home / name, Path(folder) / name)

    expects_error = variant.filter.startswith("Error:")
    launcher = "" if variant.nsize == "1" else f'"$mpiexec" -n {variant.nsize}'
    command = variant.command or f'{variant.env} {launcher} "$1" {variant.args}'
    print(command.replace('"$1"', program), flush=True)
    if shell(f"{command} >output {'2>&1' if expects_error else ''}", folder, program) != 0 and not expects_error:
        shell("cat output", folder)
        return False

    # petscdiff writes beside the files that it filters, and splits their names at spaces.
    stored = home / variant.output_file
    output_filter = variant.filter.removeprefix("Error:") or "cat"
    for expected in [stored, *sorted(stored.parent.glob(f"{stored.stem}_alt*.out"))]:
        shutil.copy(expected, Path(folder) / "expected")
        compare = f'"$petscdiff" {variant.diff_args} -F "$1" -f "$2" expected output'
        if shell(compare, folder, output_filter, variant.filter_output or "cat") == 0:
            return True
    return False


def main(variants: str, name: str, program: str) -> int:
    variant = Variant(**json.loads(Path(variants).read_text())[name])
    if "cuda" in variant.requires.split() and not has_gpu():
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        return 0 if run(variant, program, folder) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
