"""Checks the plugin against the tables of layers and intrusions in the manual."""

import re
import sys
from pathlib import Path

root = Path(__file__).resolve().parents[2]
plugin = root / "plugin"
free_of_petsc = {"runtime", "memory", "kernels", "solver"}
# These headers hold only the macros that give the size of a scalar and of an index.
configuration = {"petscconf.h"}
petsc_name = re.compile(r"\b(?:(?:Petsc|MPI_|Vec|Mat|KSP|PC)[A-Z]\w*|Vec|Mat|KSP|PC)\b")


def code_of(path):
    """The file without its comments and string literals."""
    return re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", path.read_text())


def layers():
    table = (root / "docs/design.md").read_text().split("## Layers")[1].split("\n## ")[0]
    return re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)


def layer_problems(order):
    folders = {path.name for path in plugin.iterdir() if path.is_dir() and any(path.iterdir())}
    if folders != set(order):
        yield f"docs/design.md and plugin/ differ in the folders {sorted(folders ^ set(order))}"
    for rank, folder in enumerate(order):
        later = ("../", *(f"{name}/" for name in order[rank + 1 :]))
        for path in (plugin / folder).rglob("*"):
            if path.suffix not in (".hpp", ".cpp", ".cu", ".cuh"):
                continue
            for included in re.findall(r'#\s*include\s*["<](.*)[">]', path.read_text()):
                if included.startswith(later) and not included.startswith("petsc/private/"):
                    yield f"{path} includes {included}, which is in a later layer"
                if folder in free_of_petsc and re.match("petsc|mpi", included) and included not in configuration:
                    yield f"{path} includes {included}, but its layer is free of PETSc"
            if folder in free_of_petsc:
                for name in sorted(set(petsc_name.findall(code_of(path)))):
                    yield f"{path} uses {name}, but its layer is free of PETSc"


def intrusion_problems():
    table = (root / "docs/intrusions.md").read_text().split("\n## ")[0]
    listed = set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE))
    files = {path.stem: code_of(path) for path in (plugin / "intrusions").glob("*.cpp") if path.stem != "self_test"}
    if listed != files.keys():
        yield f"docs/intrusions.md and plugin/intrusions differ in {sorted(listed ^ files.keys())}"
    for name, code in files.items():
        if "SelfTest self_test(" not in code or "self_test.require()" not in code:
            yield f"plugin/intrusions/{name}.cpp has no self-test, or never runs it"


def twice_defined():
    """The linker would take the inline functions of one class for those of the other."""
    seen = {}
    for path in sorted([*plugin.rglob("*.hpp"), *plugin.rglob("*.cuh")]):
        scope = []
        for line in path.read_text().splitlines():
            if opened := re.match(r"namespace (\S*) ?\{", line):
                scope.append(opened[1])
            elif line.startswith("}  // namespace"):
                scope.pop()
            elif defined := re.match(r"(?:struct|class) (\w+) (?:final )?[:{]", line):
                name = "::".join([*scope, defined[1]])
                if seen.setdefault(name, path) != path:
                    yield f"{path} and {seen[name]} both define {name}"


sys.exit("\n".join([*layer_problems(layers()), *intrusion_problems(), *twice_defined()]) or 0)
