"""Runs a program under cudamanaged-run in the ways that users do.

check_launcher.py MPIEXEC|none LAUNCHER POISSON
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

mpiexec, launcher, poisson = sys.argv[1:]
library = Path(launcher).parents[1] / "lib/libpetsccudamanaged.so"
small = [poisson, "-n", "6"]
large_enough = [*small, "-cudamanaged_min_rows", "216"]


def expect(text, *command, status=0, options=""):
    environment = os.environ | {"PETSC_OPTIONS": f"{os.environ.get('PETSC_OPTIONS', '')} {options}"}
    result = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    output = result.stdout + result.stderr
    assert result.returncode == status and text in output, f"{command} gave {result.returncode}:\n{output}"


def install(folder):
    for part, source in ("bin", launcher), ("lib", library):
        (folder / part).mkdir(parents=True)
        shutil.copy(source, folder / part)
    return folder / "bin/cudamanaged-run"


expect("seqcudamanaged: ", launcher, *large_enough)
expect("fused: ", launcher, *large_enough, "-ksp_view")
expect("advice:\n    1. ", launcher, *large_enough, "-cudamanaged_view")
expect("not used: each object was under", launcher, *small, "-cudamanaged_view")
expect("seq: ", launcher, *large_enough, options="-cudamanaged 0")
expect("seq: ", launcher, *large_enough, "-dm_vec_type", "standard")
for option in "-dll_append", "-dll_prepend":
    expect("seqcudamanaged: ", launcher, *large_enough, option, library)
if mpiexec != "none":
    expect("mpicudamanaged: ", mpiexec, "-n", "2", launcher, *large_enough)
    expect("mpicudamanaged: ", launcher, mpiexec, "-n", "2", *large_enough)

expect("[a  b][$HOME][*]", launcher, "printf", "[%s]", "a  b", "$HOME", "*")
expect("", launcher, "sh", "-c", "exit 7", status=7)
expect("Usage", launcher, "--help")
expect("Usage", launcher, status=2)
expect("the program comes first", launcher, "-ksp_view", poisson, status=2)
expect("both -dll_append and -dll_prepend", launcher, *small, "-dll_append", "a", options="-dll_prepend b", status=2)

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "link").symlink_to(install(folder / "it's my folder"))
    expect("seqcudamanaged: ", folder / "link", *large_enough)
    expect("Install it elsewhere", install(folder / "a,b"), *small, status=2)
    expect("is missing", shutil.copy(launcher, folder / "it's my folder"), *small, status=2)
