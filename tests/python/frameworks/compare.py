"""Runs a framework's program as it is and under the switch on the simulator. Skipped if the framework is missing.

compare.py MPIEXEC LAUNCHER SIMULATOR MEMORIES MODULE PROGRAM MEGABYTES PYTHON

The numbers must be the same, also on two merged ranks, and a warm step must move under twice MEGABYTES.
"""

import os
import re
import subprocess
import sys

mpiexec, launcher, simulator, memories, module, program, megabytes, python = sys.argv[1:]
if subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode != 0:
    print(f"This Python lacks {module}")
    sys.exit(77)
switch = f'-dll_append "{simulator}" -sim_profile linux -cudamanaged -cudamanaged_view'


def run(options, steps=5, start=()):
    environment = os.environ | {"PETSC_OPTIONS": f"{options} -steps {steps}", "FIPY_SOLVERS": "petsc"}
    output = subprocess.check_output([*start, python, "-B", program], env=environment, text=True)
    results = re.findall(r"^step .*", output, re.MULTILINE)
    print(options, output, sep="\n")
    assert len(results) == steps
    return results, output


def moved(report):
    return sum(map(int, sum(re.findall(r"bytes (?:copied|pre|paged).*: (\d+) to the device, (\d+)", report), ())))


expected, _ = run("")
for memory in memories.split(","):
    results, report = run(f"{switch} -cudamanaged_memory {memory}")
    _, shorter = run(f"{switch} -cudamanaged_memory {memory}", steps=3)
    assert results == expected
    assert 0 < (moved(report) - moved(shorter)) / 2 < 2e6 * float(megabytes)
    assert not re.search(r"calls that ran on the host:\n(    .*\n)*?    MatMult: \d\d", report)

# The simulator is opened with its dependencies made global, which would change DOLFINx's partition.
results, report = run("-cudamanaged_merge_ranks always", start=[mpiexec, "-n", "2", launcher, "--view"])
assert results == run("", start=[mpiexec, "-n", "2"])[0]
assert re.search(r"merged solves: [1-9]\d* whole, 0 preconditioner only, 0 on the CPU", report)
