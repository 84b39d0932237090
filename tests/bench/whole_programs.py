"""Times unchanged tutorials of PETSc from start to end: on the cores alone, under cudamanaged-run, and with --fastest.

It prints a table of seconds. A run that fails, or whose solver does not converge, stops it.
"""

import argparse
import re
import shlex
import subprocess
import tempfile
import time
from configparser import ConfigParser
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("launcher", type=Path)
parser.add_argument("petsc_source", type=Path, help="as from petsc-config/fetch-petsc; pkg-config must find PETSc")
parser.add_argument("--only", default="", help="a regular expression for the programs' names")
parser.add_argument("--ranks", type=int, default=16, help="the most that any program gets")
parser.add_argument("--options", default="", help="more of PETSc's options for the launcher's runs")
given = parser.parse_args()


def build(source, folder):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "PETSc"], text=True)
    libraries = subprocess.check_output(["pkg-config", "--variable=libdir", "PETSc"], text=True).strip()
    program = folder / "program"
    command = ["mpicc", "-O2", "-w", given.petsc_source / "src" / source, "-o", program, *shlex.split(flags), "-lm"]
    subprocess.run([*command, f"-Wl,-rpath,{libraries}"], check=True)
    return program


def seconds(command, folder):
    start = time.perf_counter()
    output = subprocess.check_output([*command, "-options_left", "0"], cwd=folder, text=True)
    taken = time.perf_counter() - start
    if re.search("inear solve did not converge", output):
        raise SystemExit(output)
    return taken


programs = ConfigParser()
programs.read(Path(__file__).with_suffix(".ini"), encoding="utf-8")
print("| Program | Ranks | Without | `cudamanaged-run` | Times sooner | `--fastest` | Times sooner |")
print("|---|---|---|---|---|---|---|")
for name in programs.sections():
    row = programs[name]
    if not re.search(given.only, name):
        continue
    with tempfile.TemporaryDirectory() as folder:
        ranks = min(row.getint("ranks", 16), given.ranks)
        start = ["mpiexec", "-n", str(ranks)]
        program = [build(row["source"], Path(folder)), *shlex.split(row["options"])]
        without = seconds([*start, *program, "-device_enable", "none"], folder)
        cells = [name, ranks, f"{without:.1f}"]
        for flags in [], ["--fastest"]:
            taken = seconds([*start, given.launcher.resolve(), *flags, *program, *shlex.split(given.options)], folder)
            cells += [f"{taken:.1f}", f"{without / taken:.2f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
