"""Checks that each code sample in the manual is part of a tested example, and that links lead somewhere."""

import re
from pathlib import Path

root = Path(__file__).resolve().parents[2]


def squeezed(text):
    return " ".join(text.split())


sources = [path for path in (root / "docs/examples").rglob("*") if path.suffix in (".c", ".cu", ".F90", ".py")]
examples = [squeezed(path.read_text()) for path in sources]
samples = 0
for page in root / "README.md", *(root / "docs").glob("*.md"):
    text = page.read_text()
    for sample in re.findall(r"```(?:c|cpp|fortran|python)\n(.*?)```", text, re.DOTALL):
        assert any(squeezed(sample) in example for example in examples), f"{page}: no example has\n{sample}"
        samples += 1
    for link in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / link).exists(), f"{page}: there is no {link}"
assert samples > 0
