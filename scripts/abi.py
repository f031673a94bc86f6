#!/usr/bin/env python3
"""Check that the headers and the library still offer all that tests/abi.txt records, or add what is new to it.

usage: abi.py check LIBRARY | abi.py record
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "tests/abi.txt"
MADE_BY_LIBRARY = ("rowfit_evaluation", "rowfit_results")  # Callers only ever get pointers to these.
Node = dict[str, Any]


def output(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout


def children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child.get("kind") == kind]


def value_of(node: Node) -> int | None:
    if node.get("kind") == "ConstantExpr":
        return int(node["value"])
    return next((value for value in map(value_of, node.get("inner", [])) if value is not None), None)


def constants(enum: Node) -> Iterator[str]:
    value = -1
    for constant in children(enum, "EnumConstantDecl"):
        value = value + 1 if (given := value_of(constant)) is None else given
        yield f"constant {constant['name']} {value}"


def fields(name: str, struct: Node) -> Iterator[str]:
    """A struct may gain fields only at its end, and only if it starts with its size or the library makes it."""
    own = children(struct, "FieldDecl")
    for place, field in enumerate(own):
        yield f"field {name} {place:02} {field['name']} {field['type']['qualType']}"
    if own and own[0]["name"] != "size" and name not in MADE_BY_LIBRARY:
        yield f"field {name} {len(own):02} none"


def facts() -> Iterator[str]:
    source = ("-I", ROOT / "include", "-xc", ROOT / "include/rowfit/rowfit.h")
    nodes = json.loads(output("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", *source))["inner"]
    for before, node in zip([{}, *nodes], nodes, strict=False):
        name = node.get("name", "")
        if node["kind"] == "EnumDecl":
            yield from (line for line in constants(node) if " ROWFIT_" in line)
        elif not name.startswith("rowfit_"):
            continue
        elif node["kind"] == "FunctionDecl":
            yield f"function {name} {node['type']['qualType']}"
        elif node["kind"] == "RecordDecl":
            yield from fields(name, node)
        elif node["kind"] == "TypedefDecl":
            yield f"type {name} {node['type']['qualType']}"
            if node["type"]["qualType"].startswith("struct") and "name" not in before:
                yield from fields(name, before)
    for line in output("clang", "-E", "-dM", *source).splitlines():
        words = line.split(maxsplit=2)
        if len(words) == 3 and words[1].startswith("ROWFIT_") and not words[1].startswith("ROWFIT_VERSION"):
            yield f"constant {words[1]} {words[2]}"


def main() -> None:
    recorded, present = set(RECORD.read_text().splitlines()), set(facts())
    match sys.argv[1:]:
        case ["record"]:
            RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded | present)))
        case ["check", library]:
            symbols = {word.partition("@")[0] for word in output("nm", "-D", "--defined-only", library).split()}
            faults = [f"broken: {line}" for line in recorded - present]
            faults += [f"not recorded; run `scripts/abi.py record`: {line}" for line in present - recorded]
            functions = (line.split()[1] for line in recorded if line.startswith("function"))
            faults += [f"not exported: {name}" for name in functions if name not in symbols]
            sys.exit("\n".join(sorted(faults)) or None)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
