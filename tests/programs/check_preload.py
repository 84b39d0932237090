"""The launcher's answer to PETSc's first count of the GPUs, with files that stand for the devices.

check_preload.py C_COMPILER PRELOAD_SOURCE
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

compiler, source = sys.argv[1:]
sources = {
    "libcudart.so": "int cudaGetDeviceCount(int* count) { *count = 7; return 0; }",
    "libpetsc.so": "int cudaGetDeviceCount(int*); int ask(void) { int n; cudaGetDeviceCount(&n); return n; }",
    "program": '#include <stdio.h>\nint ask(void); int main(void) { printf("%d", ask()); printf(" %d", ask()); }',
}

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    built = []
    for target, code in sources.items():
        kind = ["-shared", "-fPIC"] if target.endswith(".so") else []
        command = [compiler, *kind, "-xc", "-", "-xnone", *built, "-o", folder / target]
        subprocess.run(command, input=code, text=True, check=True)
        built.append(folder / target)
    devices = f'-DCUDAMANAGED_DEVICE_FILES="{folder}/gpu"'
    subprocess.run([compiler, "-shared", "-fPIC", devices, source, "-ldl", "-o", folder / "preload.so"], check=True)

    def counts(**variables):
        others = {key: value for key, value in os.environ.items() if key != "CUDA_VISIBLE_DEVICES"}
        environment = others | variables | {"LD_PRELOAD": str(folder / "preload.so")}
        return subprocess.check_output([folder / "program"], env=environment, text=True)

    assert counts() == "7 7"
    (folder / "gpu0").touch()
    assert counts() == counts(CUDA_VISIBLE_DEVICES="0") == "1 7"
    assert counts(CUDA_VISIBLE_DEVICES="") == counts(CUDA_VISIBLE_DEVICES="1") == "7 7"
    (folder / "gpu1").touch()
    assert counts() == counts(CUDA_VISIBLE_DEVICES="0,1") == "7 7"
    assert counts(CUDA_VISIBLE_DEVICES="1") == "1 7"
