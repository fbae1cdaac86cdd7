#!/usr/bin/env python3
"""Checks by their includes that the layers of src/ are one-way, and that no files form a circle.

The linker cannot do this, as a static library may use a symbol of any that is linked beside it.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each layer may include itself, the layers it names, and whatever those may include. The CPU's
# and the GPU's parts of an operation's folder count as the layers "ops" and "ops on the GPU".
LAYERS = {
    "base": [],
    "sparse": ["base"],
    "text": ["base"],
    "core": ["sparse"],
    "stages": ["core"],
    "cpu": ["stages"],
    "cuda": ["stages"],
    "linalg": ["core"],
    "linalg/cpu": ["cpu", "linalg"],
    "linalg/small": ["cpu"],
    "linalg/wide": ["linalg/cpu", "linalg/small"],
    "linalg/gpu": ["cuda", "linalg"],
    "ops in common": [],
    "ops": ["linalg/wide", "ops in common"],
    "ops on the GPU": ["linalg/gpu", "ops in common"],
    "module": ["cuda", "ops in common"],
    "api": ["ops"],
    "python": ["api"],
    "formats": ["text"],
    "io": ["core", "formats"],
    "import": ["io"],
    "run": ["api", "io"],
    "cli": ["run", "import"],
}


def layer_of(file: Path) -> str:
    if file.parts[0] != "ops":
        folder = file.parent.as_posix()
        return folder if folder in LAYERS else file.parts[0]
    if file.name in ("op.h", "list.h"):
        return "ops in common"
    is_for_gpu = file.suffix in (".cu", ".cuh") or file.name.startswith(("gpu", "kernels"))
    return "ops on the GPU" if is_for_gpu else "ops"


def operation_of(file: Path) -> str | None:
    return file.parts[1] if file.parts[0] == "ops" and len(file.parts) > 2 else None


def reach_of(layer: str) -> set[str]:
    return {layer}.union(*map(reach_of, LAYERS[layer]))


def faults(root: Path) -> Iterator[str]:
    uses: dict[str, set[str]] = {}  # a source and its header count as one
    for path in sorted(root.rglob("*")):
        if path.suffix not in (".c", ".h", ".cu", ".cuh"):
            continue
        file = path.relative_to(root)
        if layer_of(file) not in LAYERS:
            yield f"{file} is in no layer"
            continue
        for name in re.findall(r'^\s*#\s*include\s+"(.+)"', path.read_text("utf-8"), re.MULTILINE):
            header = Path(name)
            if name == "batchsolve.h":
                continue
            if ".." in header.parts or not (root / header).is_file():
                yield f"{file} includes {name}, which is no path from src/"
            elif layer_of(header) not in reach_of(layer_of(file)):
                yield f"{file} includes {name}, and {layer_of(file)} may not use {layer_of(header)}"
            elif operation_of(header) not in (None, operation_of(file)):
                yield f"{file} includes {name}, which belongs to one operation alone"
            elif header.with_suffix("") != file.with_suffix(""):
                uses.setdefault(str(file.with_suffix("")), set()).add(str(header.with_suffix("")))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as circle:
        yield f"these use each other in a circle: {' <- '.join(circle.args[1])}"


if __name__ == "__main__":
    source = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent / "src"
    sys.exit("\n".join(faults(source)) or 0)
