"""Runs a tutorial as it is and under cudamanaged-run. It must multiply with our kernels, and print the same numbers.

compare.py LAUNCHER COMMAND...

The variable merge_ranks has the value for -cudamanaged_merge_ranks, and why_on_cpu any reason not to merge.
"""

import math
import os
import re
import subprocess
import sys
import tempfile

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
launcher, *command = sys.argv[1:]


def output_of(*words):
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def agree(ours, theirs):
    """A count may be off by one. A small residual is what is left of rounding, and is not compared."""
    if ours.isdigit() and theirs.isdigit():
        return abs(int(ours) - int(theirs)) <= 1
    return math.isclose(float(ours), float(theirs), rel_tol=1e-3, abs_tol=1e-9)


expected = output_of(*command)
merging = ["-cudamanaged_merge_ranks", os.environ["merge_ranks"]]
actual, _, report = output_of(launcher, "--view", *command, *merging).partition("cudamanaged, ")
print(f"PETSc's own:\n{expected}\nUnder the switch:\n{actual}\n{report}")

assert NUMBER.search(expected), "The tutorial prints no result"
assert NUMBER.sub("#", actual).split() == NUMBER.sub("#", expected).split(), "The words differ"
assert all(map(agree, NUMBER.findall(actual), NUMBER.findall(expected))), "The numbers differ"
if reason := os.environ["why_on_cpu"]:
    assert f"on the CPU because {reason}" in report, "The report gives another reason"
else:
    assert re.search(r"by product kernel:\n|merged solves: \d+ whole, [1-9]", report), "No product ran on the device"
assert not re.search(r"calls that ran on the host:\n(    .*\n)*?    MatMult: ", report), "A product ran on the host"
