"""Compares the floating-point numbers of two outputs, which petscdiff masks."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

FLOAT = re.compile(r"(?<![\w.])[-+]?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\d.])")
INTEGER = re.compile(r"\d+")

# What is left of rounding: in any line, and beside the largest number that lines of the same form have in that place.
LEAST = 1e-9
LEAST_SHARE = 1e-7


def shape(line: str) -> str:
    return "".join(FLOAT.sub("#", line).split())


def differences(actual: str, expected: str, tolerance: float) -> Iterator[tuple[int, str]]:
    """The number and a description of each expected line whose partner has other values. petscdiff judges the words."""
    ours, theirs = actual.splitlines(), expected.splitlines()
    shapes = [shape(line) for line in theirs]
    largest: dict[tuple[str, int], float] = {}
    for line, form in zip(theirs, shapes, strict=True):
        for place, number in enumerate(FLOAT.findall(line)):
            key = INTEGER.sub("", form), place
            largest[key] = max(largest.get(key, 0), abs(float(number)))

    our_shapes = [shape(line) for line in ours]
    is_aligned = our_shapes == shapes
    blocks = [(0, 0, len(ours))] if is_aligned else SequenceMatcher(None, our_shapes, shapes).get_matching_blocks()
    for at_ours, at_theirs in ((a + k, b + k) for a, b, size in blocks for k in range(size)):
        pairs = zip(FLOAT.findall(ours[at_ours]), FLOAT.findall(theirs[at_theirs]), strict=False)
        for place, (got, wanted) in enumerate(pairs):
            noise = max(LEAST, LEAST_SHARE * largest[INTEGER.sub("", shapes[at_theirs]), place])
            if abs(float(got) - float(wanted)) > tolerance * max(abs(float(got)), abs(float(wanted))) + noise:
                yield at_theirs, f"ours:    {ours[at_ours]}\nPETSc's: {theirs[at_theirs]}"
                break
