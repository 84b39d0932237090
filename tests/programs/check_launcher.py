"""Runs a program under cudamanaged-run in the ways that users do.

check_launcher.py MPIEXEC|none C_COMPILER LAUNCHER POISSON
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

mpiexec, compiler, launcher, poisson = sys.argv[1:]
library = Path(launcher).parents[1] / "lib/libpetsccudamanaged.so"
on_gpu = "cudamanaged: 10 iterations"
small = [poisson, "-n", "6"]
large_enough = [*small, "-cudamanaged_min_rows", "216"]


def expect(text, *command, status=0, options="", folder=None):
    environment = os.environ | {"PETSC_OPTIONS": f"{os.environ.get('PETSC_OPTIONS', '')} {options}"}
    result = subprocess.run(list(map(str, command)), env=environment, cwd=folder, capture_output=True, text=True)
    output = result.stdout + result.stderr
    assert result.returncode == status and text in output, f"{command} gave {result.returncode}:\n{output}"


def install(folder):
    for part, sources in ("bin", [launcher]), ("lib", library.parent.glob("libpetsccudamanaged*")):
        (folder / part).mkdir(parents=True)
        for source in sources:
            shutil.copy(source, folder / part)
    return folder / "bin/cudamanaged-run"


expect(on_gpu, launcher, *large_enough)
expect("fused: ", launcher, *large_enough, "-ksp_view")
expect("advice:\n    1. ", launcher, "--view", *large_enough)
expect("not used: each object was under", launcher, *small, "-cudamanaged_view")
expect("seq: ", launcher, *large_enough, options="-cudamanaged 0")
expect("seq: ", launcher, *large_enough, "-dm_vec_type", "standard")
for option in "-dll_append", "-dll_prepend":
    expect(on_gpu, launcher, *large_enough, option, library)
if mpiexec != "none":
    merged = [*small, "-cudamanaged_merge_ranks", "always"]
    expect("merged solves: 2 whole", mpiexec, "-n", "2", launcher, "--view", *merged)
    expect("merged solves: 2 whole", launcher, "--view", mpiexec, "-n", "2", *merged)
    expect(on_gpu, mpiexec, "-n", "2", launcher, *large_enough, "-cudamanaged_merge_ranks", "never")

expect("[a  b][$HOME][*]", launcher, "printf", "[%s]", "a  b", "$HOME", "*")
expect("", launcher, "sh", "-c", "exit 7", status=7)
expect("Usage", launcher, "--help")
expect("Usage", launcher, status=2)
expect("cudamanaged-run 0.", launcher, "--version")
expect("--help", launcher, "--", "printf", "%s", "--help")
expect("no-such-program: No such file", launcher, "no-such-program", status=127)
expect("the program comes first", launcher, "-ksp_view", poisson, status=2)
expect("both -dll_append and -dll_prepend", launcher, *small, "-dll_append", "a", options="-dll_prepend b", status=2)

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "link").symlink_to(install(folder / "it's my folder"))
    expect(on_gpu, folder / "link", *large_enough)
    expect("Install it elsewhere", install(folder / "a,b"), *small, status=2)
    expect("is missing", shutil.copy(launcher, folder / "it's my folder"), *small, status=2)

    # PETSc reads these files before or after PETSC_OPTIONS, and keeps one value of an option.
    (folder / "my options").write_text(f"# -dll_append a\r\n-dll_prepend {library}\r\n")
    expect(on_gpu, launcher, *large_enough, "-options_file", folder / "my options")
    (folder / "empty.c").write_text("int PetscDLLibraryRegister_empty(void) { return 0; }\n")
    subprocess.run([compiler, "-shared", "-fPIC", "empty.c", "-o", "libempty.so"], cwd=folder, check=True)
    (folder / "inner").write_text("-dll_prepend ./libempty.so\n")
    (folder / "outer").write_text("-options_file inner\n")
    (folder / "options.yaml").write_text("dll_prepend: ./libempty.so\n")
    for naming in ["-options_file", "inner"], ["-options_file", "outer"], ["-options_file_yaml", "options.yaml"]:
        expect(on_gpu, launcher, *large_enough, *naming, folder=folder)
    (folder / "inner").rename(folder / ".petscrc")
    expect(on_gpu, launcher, *large_enough, folder=folder)
