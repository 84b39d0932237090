"""What must not go wrong when ranks share a GPU, in whole runs on the simulator.

check_merged.py MPIEXEC SIMULATOR PROGRAM
"""

import re
import subprocess
import sys
import time
from pathlib import Path

mpiexec, simulator, program = sys.argv[1:]


def run(ranks, options, solved, *texts, status=0):
    plugin = ["-dll_append", simulator, "-sim_profile", "linux", "-sim_count_contexts", "1", "-cudamanaged_view"]
    command = [mpiexec, "-n", str(ranks), program, *plugin, "-cudamanaged", "-options_left", "0", *options.split()]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    print(options, result.stdout, sep="\n")
    assert result.returncode == status
    assert solved is None or result.stdout.count("has the solution") == solved
    assert all(re.search(text, result.stdout) for text in texts), texts
    return result.stdout


always = "-cudamanaged_merge_ranks always"
run(3, always, 3, "contexts on GPU 0: 1", "ranks 0 to 2", "1 whole, 0 preconditioner only, 0 on the CPU")
run(3, "-cudamanaged_merge_ranks never -cudamanaged_min_rows 0", 3, "contexts on GPU 0: 3")
run(3, "", 3, "contexts on GPU 0: 0", "1 on the CPU", "it is small")
run(4, f"{always} -sim_gpus 2", 4, "contexts on GPU 0: 1", "contexts on GPU 1: 1", "ranks 2 to 3")
run(4, f"{always} -teams 2", 4, "1 whole")
run(3, f"{always} -leave_first_out", 2, "contexts on GPU 0: 1", "1 whole")
run(2, f"{always} -side 200 -sim_mebibytes 2", 2, "1 on the CPU", "too large for the GPU")
assert run(3, f"{always} -sim_kill_kernel 20", 0).count("has an error") == 3


def windows():
    return {line.split()[1] for line in Path("/proc/sysvipc/shm").read_text().splitlines()}


before = windows()
run(2, f"{always} -abort", None, "has the solution", status=3)
deadline = time.monotonic() + 10  # MPICH's launcher can return before the ranks that it has killed are gone.
while windows() - before and time.monotonic() < deadline:
    time.sleep(0.1)
assert windows() <= before
