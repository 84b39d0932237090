#!/usr/bin/env python
"""What a wheel installs as cudamanaged-run. Importing the package would start PETSc, so it is only looked up."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

package = find_spec("petsc_cudamanaged")
if package is None or package.origin is None:
    sys.exit("cudamanaged-run: this Python has no package petsc_cudamanaged")
launcher = Path(package.origin).parent / "bin" / "cudamanaged-run"
os.execv(launcher, [str(launcher), *sys.argv[1:]])
