"""Checks that docs/errors.md has every message of the plugin, and no message that the plugin lacks.

The page quotes each message in backticks, with `...` for the parts that vary or are left out. A message is covered if
its source has all the other parts of some quotation, in order.
"""

import ast
import re
import sys
from pathlib import Path

root = Path(__file__).resolve().parents[2]
literal = r'"(?:\\.|[^"\\\n])*"'
raisers = r"(?:require|fail|FaultTrap::stop|none_because|fprintf|fputs|PetscError|return report)\("
macros = dict(re.findall(rf"#define (\w+) +({literal})", (root / "include/petsccudamanaged.h").read_text()))


def arguments_from(code, start):
    depth = 1
    for token in re.compile(rf"{literal}|[()]").finditer(code, start):
        depth += {"(": 1, ")": -1}.get(token.group(), 0)
        if depth == 0:
            return code[start : token.start()]
    raise ValueError("Unbalanced parentheses")


def text_of(arguments):
    """The string literals, with a gap wherever something else comes between them."""
    for name, value in macros.items():
        arguments = re.sub(rf"{literal}|\b{name}\b", lambda m, n=name, v=value: v if m[0] == n else m[0], arguments)
    runs = re.findall(rf"(?:{literal}\s*)+", arguments)
    return "…".join("".join(part[1:-1] for part in re.findall(literal, run)) for run in runs).replace('\\"', '"')


def native_messages():
    for path in (
        *(root / "plugin").rglob("*.c*"),
        *(root / "plugin").rglob("*.hpp"),
        *(root / "include").glob("*.hpp"),
    ):
        if path.suffix not in (".cpp", ".hpp", ".cu", ".cuh") or path.parent.name == "check":
            continue
        code = re.sub(rf"({literal})|//.*", lambda match: match[1] or "", path.read_text())
        for call in re.finditer(rf"\b(?:{raisers})", code):
            yield path, text_of(arguments_from(code, call.end()))


def python_messages():
    for path in (root / "plugin/python").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Raise):
                parts = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
                yield path, "…".join(part for part in parts if isinstance(part, str))


def quotations():
    """Those of the first column. The last section is about other software's messages."""
    page = (root / "docs/errors.md").read_text().split("## Other signs")[0]
    for cell in re.findall(r"^\| (.*?) \|", page, re.MULTILINE):
        for double, single in re.findall(r"`` (.+?) ``|`(.+?)`", cell):
            quoted = double or single
            yield quoted, re.compile(".*".join(re.escape(part.strip()) for part in quoted.split("...")))


messages = [
    (path, text) for path, text in (*native_messages(), *python_messages()) if re.search(r"\w\w \w|\w \w\w", text)
]
quoted = list(quotations())
problems = [
    f"docs/errors.md lacks this message of {path.relative_to(root)}: {text}"
    for path, text in messages
    if not any(pattern.search(text) for _, pattern in quoted)
]
problems += [
    f"docs/errors.md quotes a message that the plugin lacks: {quotation}"
    for quotation, pattern in quoted
    if not any(pattern.search(text) for _, text in messages)
]
sys.exit("\n".join(problems) or 0)
