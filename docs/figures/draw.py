"""Draws the manual's figures beside this file. It needs Matplotlib.

draw.py cavity CAVITY_PROGRAM    runs the 2-D cavity
draw.py solvers                  reads the table of iterations in performance.md
"""

import re
import runpy
import sys
from pathlib import Path
from typing import Any

from matplotlib import pyplot

HERE = Path(__file__).resolve().parent


def cavity(program: str) -> Any:
    check = runpy.run_path(str(HERE.parents[1] / "tests/programs/check_cavity.py"))
    command = [program, "-two_d", "-vec_type", "cudamanaged", "-mat_type", "aijcudamanaged"]
    positions, u, v = check["centre_lines"](check["run"](command))
    figure, axes = pyplot.subplots(figsize=(6, 3.6), layout="constrained")
    for line, table, label in (u, check["U_BY_Y"], "u against y"), (v, check["V_BY_X"], "v against x"):
        axes.plot(positions, line, label=label)
        (points,) = axes.plot(list(table), list(table.values()), "ko", fillstyle="none")
    points.set_label("Ghia, Ghia and Shin (1982)")
    axes.set(xlabel="position along the centre line", ylabel="velocity / lid speed")
    axes.legend()
    return figure


def solvers() -> Any:
    page = (HERE.parent / "performance.md").read_text()
    rows = re.findall(r"^\| (cg|bcgs|gmres) \| (\d+)³ \| ([\d.]+) \| ([\d.]+) \|[^|]+\| ([\d.]+) \|", page, re.M)
    figure, panels = pyplot.subplots(1, 3, figsize=(9, 3.2), sharey=True, layout="constrained")
    for axes, method in zip(panels, ("cg", "bcgs", "gmres"), strict=True):
        grids, *times = zip(*(map(float, row[1:]) for row in rows if row[0] == method), strict=True)
        for series, label in zip(times, ("stock", "our types", "our types, fused"), strict=True):
            axes.loglog([grid**3 for grid in grids], series, "o-", label=label)
        axes.set(title=method, xlabel="unknowns")
    panels[0].set(ylabel="µs an iteration (H200, device memory)")
    panels[0].legend()
    return figure


if __name__ == "__main__":
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fixed"})
    drawn = cavity(sys.argv[2]) if sys.argv[1] == "cavity" else solvers()
    drawn.savefig(HERE / f"{sys.argv[1]}.svg", metadata={"Date": None})
