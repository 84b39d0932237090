"""Turns the /*TEST ... TEST*/ block of a source file into single command lines, with PETSc's own parser."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

LOOP = re.compile(r"\{\{(.*?)\}[\w ]*\}")


@dataclass
class Variant:
    """The fields that PETSc's manual describes under the same names, with loops and subtests resolved, and ours."""

    name: str
    source: str
    output_file: str
    nsize: str = "1"
    args: str = ""
    requires: str = ""
    env: str = ""
    filter: str = ""
    filter_output: str = ""
    diff_args: str = ""
    localrunfiles: str = ""
    command: str = ""
    TODO: str = ""
    SKIP: str = ""
    plain_args: str | None = None  # For a run on PETSc's own types, whose numbers ours must match.
    tolerance: float = 1e-3
    depends: list[str] = field(default_factory=list)


def with_subtests(test: dict) -> Iterator[tuple[str, dict]]:
    subtests = [test[key] for key in test.get("subtests", [])]
    for number, subtest in enumerate(subtests):
        joined = {key: f"{test.get(key, '')} {subtest.get(key, '')}" for key in ("args", "requires", "env")}
        yield f"+{chr(ord('a') + number)}", test | subtest | joined
    if not subtests:
        yield "", test


def with_loops(test: dict) -> Iterator[tuple[str, dict]]:
    template = f"{test.get('nsize', '1')}\0{test.get('args', '')}"
    for values in itertools.product(*(loop.split() for loop in LOOP.findall(template))):
        text = template
        for value in values:
            text = LOOP.sub(value, text, count=1)
        nsize, args = text.split("\0")
        yield "".join(f"+{value}" for value in values), test | {"nsize": nsize, "args": " ".join(args.split())}


def read_variants(source: Path, testparse: ModuleType) -> Iterator[Variant]:
    block = testparse.parseTestFile(str(source), 0)[source.name]
    for test_name, parsed in block.items():
        if test_name in testparse.buildkeys:
            continue
        root = testparse.getDefaultOutputFileRoot(test_name)
        inherited = {"output_file": f"output/{root}.out", "TODO": block.get("TODO", "")}
        for subtest_label, subtest in with_subtests(inherited | parsed):
            for loop_label, test in with_loops(subtest):
                known = {key: value for key, value in test.items() if key in Variant.__annotations__}
                name = test_name.removeprefix("run") + subtest_label + loop_label
                yield Variant(name, str(source), **known, depends=block.get("depends", "").split())


def unmet_requirements(variant: Variant, macros: set[str]) -> list[str]:
    """`macros` are those that petscconf.h defines."""
    special = {
        "complex": "PETSC_USE_COMPLEX",
        "debug": "PETSC_USE_DEBUG",
        **{name: f"PETSC_USE_REAL_{name.upper()}" for name in ("single", "double", "__float128", "__fp16")},
    }

    def holds(word: str) -> bool:
        if word.startswith("!"):
            return not holds(word[1:])
        if word.startswith("defined("):
            return word[len("defined(") : -1] in macros
        return special.get(word, f"PETSC_HAVE_{word.upper()}") in macros

    return sorted({word for word in variant.requires.split() if not holds(word)})
