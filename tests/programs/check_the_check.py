"""Runs cudamanaged-check, which is the argument, to each of its verdicts."""

import json
import os
import subprocess
import sys
from pathlib import Path


def run(*arguments, **variables):
    done = subprocess.run([sys.argv[1], *arguments], stdout=subprocess.PIPE, text=True, env=os.environ | variables)
    print(done.stdout)
    return done.returncode, done.stdout


status, text = run(CUDA_VISIBLE_DEVICES="")
assert status == 2 and "Verdict: no GPU" in text and "Recommended" not in text

status, text = run("--json", "-cudamanaged_backend", "auto")
report = json.loads(text)
assert status == 0 and report["verdict"] == "pass" and "-cudamanaged_memory" in report["recommended"]
assert " memory, because " in report["default"]
assert report["cudss"].startswith(("works", "not used"))
assert {"auto", "pinned", "device"} <= report["memory"].keys()
assert all(kind["solve"] == "pass" and kind["cg_iteration_us"] > 0 for kind in report["memory"].values())

stand_in = Path(sys.argv[1]).parents[1] / "lib/libcudss_stand_in.so"
for cudss, finding in (stand_in, "works"), ("none", "not used"):
    status, text = run("--json", "-cudamanaged_backend", "host", "-cudamanaged_cudss", cudss)
    assert status == 0 and json.loads(text)["cudss"].startswith(finding)

status, text = run("-cudamanaged_backend", "host", "-ksp_max_it", "1")
assert status == 1 and "solve: FAIL" in text and "wrong solution" in text and "Verdict: fail" in text
