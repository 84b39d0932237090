"""Runs a cavity program and checks the VTK file that it writes.

check_cavity.py ghia COMMAND...               the centre lines, against Ghia, Ghia and Shin (1982) at Re = 100
check_cavity.py same COMMAND... -- COMMAND... two programs, against each other
"""

import subprocess
import sys
import tempfile
from bisect import bisect
from pathlib import Path

# U. Ghia, K. N. Ghia and C. T. Shin, J. Comput. Phys. 48 (1982) 387-411, tables I and II.
U_BY_Y = {
    0.0547: -0.03717, 0.0625: -0.04192, 0.0703: -0.04775, 0.1016: -0.06434, 0.1719: -0.10150,
    0.2813: -0.15662, 0.4531: -0.21090, 0.5000: -0.20581, 0.6172: -0.13641, 0.7344: 0.00332,
    0.8516: 0.23151, 0.9531: 0.68717, 0.9609: 0.73722, 0.9688: 0.78871, 0.9766: 0.84123,
}  # fmt: skip
V_BY_X = {
    0.0625: 0.09233, 0.0703: 0.10091, 0.0781: 0.10890, 0.0938: 0.12317, 0.1563: 0.16077,
    0.2266: 0.17507, 0.2344: 0.17527, 0.5000: 0.05454, 0.8047: -0.24533, 0.8594: -0.22445,
    0.9063: -0.16914, 0.9453: -0.10313, 0.9531: -0.08864, 0.9609: -0.07391, 0.9688: -0.05906,
}  # fmt: skip


def run(command):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "cavity.vtk"
        status = subprocess.run([*command, "-output", output]).returncode
        if status != 0:
            sys.exit(status)
        blocks = [block.split() for block in output.read_text().split("SCALARS")[1:]]
    return {words[0]: [float(word) for word in words[4:]] for words in blocks}


def centre_lines(fields):
    """Positions from wall to wall, u along the vertical line, and v along the horizontal one."""
    n = round(len(fields["u"]) ** 0.5)
    u = [(fields["u"][n * j + (n - 1) // 2] + fields["u"][n * j + n // 2]) / 2 for j in range(n)]
    v = [(fields["v"][n * ((n - 1) // 2) + i] + fields["v"][n * (n // 2) + i]) / 2 for i in range(n)]
    return [0, *((k + 0.5) / n for k in range(n)), 1], [0, *u, 1], [0, *v, 0]


def interpolate(positions, values, at):
    k = bisect(positions, at)
    share = (at - positions[k - 1]) / (positions[k] - positions[k - 1])
    return values[k - 1] + share * (values[k] - values[k - 1])


def main(kind, *command):
    if kind == "ghia":
        positions, u, v = centre_lines(run(command))
        tables = ((u, U_BY_Y), (v, V_BY_X))
        errors = [interpolate(positions, line, at) - value for line, table in tables for at, value in table.items()]
        limit = 0.02
    else:
        split = command.index("--")
        first, second = run(command[:split]), run(command[split + 1 :])
        assert max(first["w"]) > 1e-3, "the flow should be three-dimensional"
        errors = [a - b for name in "uvw" for a, b in zip(first[name], second[name], strict=True)]
        limit = 1e-4
    print(f"Largest difference: {max(map(abs, errors)):.5f} of the lid's speed")
    assert all(abs(error) < limit for error in errors)


if __name__ == "__main__":
    main(*sys.argv[1:])
