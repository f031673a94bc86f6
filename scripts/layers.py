#!/usr/bin/env python3
"""Check every #include against the table of layers in docs/architecture.md.

usage: layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC, MODELS, BACKENDS = "include/", "src/models/", "backends/"
USERS = ("cli/", "examples/")
VENDORS = {
    "backends/mpi/": re.compile(r"(.*/)?mpi(-ext|o)?\.h"),
    "backends/cuda/": re.compile(r"(.*/)?(cuda|cublas|cusolver|cusparse|curand|cufft|nccl|nvrtc)[^/]*|(cub|thrust)/.*"),
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


def read_layers(root: Path) -> list[str]:
    """The paths in the first column, from the lowest layer on."""
    section = (root / "docs/architecture.md").read_text().split("\n## Layers\n")[1].split("\n## ")[0]
    cells = (line.split("|")[1] for line in section.splitlines() if line.startswith("| `"))
    return [path for cell in cells for path in re.findall("`([^`]+)`", cell)]


def layer_of(path: str, layers: list[str]) -> str | None:
    return max((layer for layer in layers if path.startswith(layer)), key=len, default=None)


def resolve(name: str, source: Path, root: Path) -> str | None:
    """The project's file of that name, or None for a header of the system."""
    found = ((folder / name).resolve() for folder in (source.parent, root / "include", root / "src", root / "cli"))
    return next((str(path.relative_to(root)) for path in found if path.is_file() and path.is_relative_to(root)), None)


def objection(own: str, name: str, target: str | None, layers: list[str]) -> str | None:
    """Why a file of the layer `own` may not include it."""
    if target is None:
        homes = (home for home, headers in VENDORS.items() if headers.fullmatch(name) and own != home)
        return next((f"only {home} may see it" for home in homes), None)
    other = layer_of(target, layers)
    if other is None:
        return "it is in no layer"
    if own.startswith(other) or other.startswith(PUBLIC):
        return None
    if own.startswith(USERS):
        return f"{own} may use only the public API"
    if other.startswith((MODELS, BACKENDS)) and own.startswith((MODELS, BACKENDS)) and own.endswith("/"):
        return f"{own} and {other} may not know each other"
    return f"{other} comes after {own}" if layers.index(other) > layers.index(own) else None


def faults(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    tops = sorted({layer.split("/")[0] for layer in layers})
    for source in sorted(path for top in tops for path in (root / top).rglob("*")):
        if source.suffix not in (".c", ".h", ".cu"):
            continue
        path = str(source.relative_to(root))
        own = layer_of(path, layers)
        if own is None:
            yield f"{path}: is in no layer of docs/architecture.md"
            continue
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if (found := INCLUDE.match(line)) and (
                why := objection(own, found[1], resolve(found[1], source, root), layers)
            ):
                yield f"{path}:{number}: includes {found[1]}, but {why}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve())) or None)
