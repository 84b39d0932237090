"""Fails each runtime call of a program in turn, on one of two ranks at a time.

    fail_each_call.py STRIDE MPIEXEC PROGRAM [ARGS...]

Each run must give the right answer, or end with a PETSc error that names the failure. STRIDE 1 takes every call.
"""

import itertools
import subprocess
import sys
from collections import Counter


def main(stride, mpiexec, *command):
    outcomes = Counter()
    for rank in 0, 1:
        for call in itertools.count(rank * (int(stride) // 2), int(stride)):
            arguments = [mpiexec, "-n", "2", *command, "-sim_fail_rank", str(rank), "-sim_fail_call", str(call)]
            run = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
            output = run.stdout + run.stderr
            if "calls short" in output:
                break
            named = "Simulated failure" in output or "Could not allocate" in output
            fine = "solution is right" in output if run.returncode == 0 else named
            assert fine and "simulator:" not in output and "SEGV" not in output, f"{arguments}\n{output}"
            outcomes["harmless" if run.returncode == 0 else "error"] += 1
    print(dict(outcomes))
    assert outcomes["error"] > 2


if __name__ == "__main__":
    main(*sys.argv[1:])
